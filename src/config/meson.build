# Apart from the rest, so that a change there does not compile toml++ again.
config_toml = static_library(
  'config-toml',
  'toml_file.cpp',
  dependencies: [base_dep, toml_dep],
  override_options: for_size,
)

config_dep = declare_dependency(
  link_with: static_library(
    'config',
    'dotenv.cpp',
    'draft.cpp',
    'environment.cpp',
    'load.cpp',
    'names.cpp',
    'order.cpp',
    'parse.cpp',
    'paths.cpp',
    'places.cpp',
    'problems.cpp',
    'processes.cpp',
    'procfile.cpp',
    'project.cpp',
    'servers.cpp',
    'settings.cpp',
    'shell.cpp',
    'shell_syntax.cpp',
    'show.cpp',
    'sources.cpp',
    'text_file.cpp',
    dependencies: base_dep,
    override_options: for_size,
    link_with: config_toml,
  ),
  dependencies: [base_dep, os_dep, http_dep],
)
