instances_dep = declare_dependency(
  link_with: static_library(
    'instances',
    'codec.cpp',
    'hosted.cpp',
    'id.cpp',
    'local_host.cpp',
    'pool.cpp',
    'shared_host.cpp',
    'tenants.cpp',
    dependencies: supervise_dep,
  ),
  dependencies: supervise_dep,
)
