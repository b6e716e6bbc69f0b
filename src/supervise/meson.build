supervise_deps = [config_dep, http_client_dep, state_dep]

supervise_dep = declare_dependency(
  link_with: static_library(
    'supervise',
    'calls.cpp',
    'child_streams.cpp',
    'command_call.cpp',
    'lifecycle.cpp',
    'prober.cpp',
    'reconcile.cpp',
    'replica.cpp',
    'start_order.cpp',
    'status.cpp',
    'system_child.cpp',
    'system_launcher.cpp',
    'table.cpp',
    'unit.cpp',
    'unit_actions.cpp',
    dependencies: supervise_deps,
    override_options: for_size,
  ),
  dependencies: supervise_deps,
)
