sources = files('watch_test.cpp')
deps = [os_dep]
