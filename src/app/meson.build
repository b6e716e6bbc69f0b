app_deps = [control_dep, link_dep]

app_dep = declare_dependency(
  link_with: static_library(
    'app',
    'app.cpp',
    'exit_policy.cpp',
    'modes.cpp',
    'notify_relay.cpp',
    'own_processes.cpp',
    'policy.cpp',
    'reloader.cpp',
    'services.cpp',
    'shutdown.cpp',
    'systemd.cpp',
    'systemd_unit.cpp',
    'wiring.cpp',
    dependencies: app_deps,
    override_options: for_size,
  ),
  dependencies: app_deps,
)
