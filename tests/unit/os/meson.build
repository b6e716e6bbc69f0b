sources = files('port_check_test.cpp', 'watch_test.cpp')
deps = [os_dep]
