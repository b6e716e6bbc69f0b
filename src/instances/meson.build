sources = files('hosting.cpp', 'id.cpp', 'local_host.cpp', 'per_id_host.cpp', 'shared_child.cpp', 'shared_host.cpp')
