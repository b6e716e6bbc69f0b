sources = files(
  'copies_test.cpp',
  'failed_start_test.cpp',
  'log_file_test.cpp',
  'priority_test.cpp',
  'probe_test.cpp',
  'restart_test.cpp',
  'start_order_test.cpp',
  'stop_test.cpp',
  'table_test.cpp',
)
deps = [supervise_dep]
