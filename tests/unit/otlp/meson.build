sources = files('client_test.cpp')
deps = [otlp_dep]
