sources = files(
  'browser_test.cpp',
  'console_test.cpp',
  'journal_test.cpp',
  'level_test.cpp',
  'pipe_test.cpp',
  'simulated_store_test.cpp',
  'splitter_test.cpp',
  'store_test.cpp',
  'syncer_test.cpp',
)
deps = [logs_dep]
