sources = files('json_reply_test.cpp', 'log_test.cpp', 'scheduler_test.cpp', 'secret_test.cpp', 'text_test.cpp')
deps = [base_dep]
