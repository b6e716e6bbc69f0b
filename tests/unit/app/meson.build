sources = files('ending_test.cpp', 'memo_file_test.cpp')
deps = [app_dep]
