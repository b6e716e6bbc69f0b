base_deps = [fmt_dep, rapidjson_dep, threads_dep, declare_dependency(include_directories: '..')]

# Apart from the rest, so that a change there does not compile spdlog again.
base_log = static_library(
  'base-log',
  'format.cpp',
  'log.cpp',
  dependencies: [base_deps, spdlog_dep],
  override_options: for_size,
)

base_dep = declare_dependency(
  link_with: static_library(
    'base',
    'file.cpp',
    'json.cpp',
    'result.cpp',
    'scheduler.cpp',
    'secret.cpp',
    'shortage.cpp',
    'text.cpp',
    'time.cpp',
    'url.cpp',
    'version.cpp',
    cpp_args: '-DPILLION_VERSION="@0@"'.format(meson.project_version()),
    dependencies: base_deps,
    link_with: base_log,
  ),
  dependencies: base_deps,
)
