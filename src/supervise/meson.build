supervise_dep = declare_dependency(
  link_with: static_library(
    'supervise',
    'calls.cpp',
    'child_streams.cpp',
    'command_call.cpp',
    'lifecycle.cpp',
    'prober.cpp',
    'process.cpp',
    'service.cpp',
    'start_order.cpp',
    'system_child.cpp',
    'system_launcher.cpp',
    dependencies: [config_dep, http_client_dep],
    override_options: for_size,
  ),
  dependencies: [config_dep, http_client_dep],
)
