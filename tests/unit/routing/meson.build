sources = files('router_test.cpp')
deps = [routing_dep]
