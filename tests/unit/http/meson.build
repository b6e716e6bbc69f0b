sources = files('server_test.cpp')
deps = [http_dep]
