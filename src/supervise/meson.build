supervise_dep = declare_dependency(
  link_with: static_library(
    'supervise',
    'lifecycle.cpp',
    'prober.cpp',
    'process.cpp',
    'service.cpp',
    'start_order.cpp',
    dependencies: [os_dep, http_dep],
  ),
  dependencies: [os_dep, http_dep],
)
