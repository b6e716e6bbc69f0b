instances_dep = declare_dependency(
  link_with: static_library(
    'instances',
    'hosting.cpp',
    'id.cpp',
    'local_host.cpp',
    'per_id_host.cpp',
    'shared_host.cpp',
    dependencies: supervise_dep,
  ),
  dependencies: supervise_dep,
)
