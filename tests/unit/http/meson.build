sources = files('client_test.cpp', 'forward_proxy_test.cpp', 'head_test.cpp', 'server_test.cpp', 'timeout_list_test.cpp')
deps = [http_dep, http_client_dep]
