sources = files(
  'api.cpp',
  'commands.cpp',
  'copy_commands.cpp',
  'in_order.cpp',
  'metrics.cpp',
  'outcomes.cpp',
  'report.cpp',
  'surroundings.cpp',
  'targets.cpp',
)
