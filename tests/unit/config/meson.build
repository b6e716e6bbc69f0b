sources = files(
  'dotenv_test.cpp',
  'expand_test.cpp',
  'settings_test.cpp',
  'shell_test.cpp',
  'typography_test.cpp',
)
deps = [config_dep]
