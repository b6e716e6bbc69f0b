control_deps = [core_dep, http_client_dep, http_dep, logs_dep, pinboard_dep, supervise_dep]

control_dep = declare_dependency(
  link_with: static_library(
    'control',
    'api.cpp',
    'commands.cpp',
    'metrics.cpp',
    'report.cpp',
    dependencies: control_deps,
    override_options: for_size,
  ),
  dependencies: control_deps,
)
