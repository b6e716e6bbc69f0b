app_deps = [control_dep, link_dep]

app_dep = declare_dependency(
  link_with: static_library(
    'app',
    'app.cpp',
    'claims.cpp',
    'config_reader.cpp',
    'ending.cpp',
    'local_workload.cpp',
    'memo_file.cpp',
    'notify_relay.cpp',
    'places.cpp',
    'run.cpp',
    'services.cpp',
    'shutdown.cpp',
    'sidecar_workload.cpp',
    'state_dir.cpp',
    'state_move.cpp',
    'systemd.cpp',
    'systemd_unit.cpp',
    'upkeep.cpp',
    dependencies: app_deps,
    override_options: for_size,
  ),
  dependencies: app_deps,
)
