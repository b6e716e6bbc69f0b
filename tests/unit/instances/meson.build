sources = files('codec_test.cpp', 'pool_test.cpp', 'shared_host_test.cpp')
deps = [instances_dep]
