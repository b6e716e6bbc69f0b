link_deps = [instances_dep, logs_dep]

link_dep = declare_dependency(
  link_with: static_library(
    'link',
    'frames.cpp',
    'messages.cpp',
    'remote_process.cpp',
    'shim.cpp',
    'sidecar.cpp',
    'sockets.cpp',
    dependencies: link_deps,
  ),
  dependencies: link_deps,
)
