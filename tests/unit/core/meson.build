sources = files(
  'beats_test.cpp',
  'checkup_test.cpp',
  'commands_test.cpp',
  'heartbeat_rules_test.cpp',
  'lines_test.cpp',
  'pace_test.cpp',
  'restarts_test.cpp',
  'self_started_test.cpp',
  'shutdown_test.cpp',
  'wire_test.cpp',
)
deps = [core_dep, sandbox_model_dep]
