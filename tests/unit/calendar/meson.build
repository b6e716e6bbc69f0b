sources = files(
  'moment_test.cpp',
  'schedule_test.cpp',
)
deps = [calendar_dep]
