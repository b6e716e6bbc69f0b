sources = files('head_test.cpp', 'server_test.cpp', 'waitlist_test.cpp')
deps = [http_dep]
