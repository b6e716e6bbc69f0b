sources = files(
  'moment.cpp',
  'schedule.cpp',
  'zone.cpp',
)
deps += abseil_time_dep
