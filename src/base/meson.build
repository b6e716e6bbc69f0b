sources = files(
  'file.cpp',
  'json.cpp',
  'json_text.cpp',
  'result.cpp',
  'scheduler.cpp',
  'secret.cpp',
  'shortage.cpp',
  'text.cpp',
  'time.cpp',
  'url.cpp',
  'version.cpp',
)
args = '-DPILLION_VERSION="@0@"'.format(meson.project_version())
deps += [fmt_dep, rapidjson_dep, threads_dep, declare_dependency(include_directories: '..')]

# Apart from the rest, so that a change there does not compile spdlog again.
parts += static_library(
  'base-log',
  'format.cpp',
  'log.cpp',
  dependencies: [deps, spdlog_dep],
  override_options: for_size,
)
