sources = files('scheduler_test.cpp', 'secret_test.cpp', 'text_test.cpp')
deps = [base_dep]
