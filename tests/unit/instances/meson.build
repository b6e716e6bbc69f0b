sources = files('hosting_test.cpp', 'per_id_test.cpp', 'shared_host_test.cpp')
deps = [instances_dep]
