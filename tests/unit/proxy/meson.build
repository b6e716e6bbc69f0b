sources = files('children_test.cpp', 'messages_test.cpp')
deps = [proxy_dep]
