link_deps = [config_dep, core_dep, instances_dep, logs_dep, supervise_dep]

link_dep = declare_dependency(
  link_with: static_library(
    'link',
    'frames.cpp',
    'messages.cpp',
    'remote_process.cpp',
    'shim.cpp',
    'sidecar.cpp',
    dependencies: link_deps,
  ),
  dependencies: link_deps,
)
