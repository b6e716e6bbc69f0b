sources = files('balancer.cpp', 'exposed_ports.cpp', 'requests.cpp', 'router.cpp')
