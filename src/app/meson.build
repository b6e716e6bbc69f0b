sources = files(
  'app.cpp',
  'exit_policy.cpp',
  'modes.cpp',
  'notify_relay.cpp',
  'own_processes.cpp',
  'policy.cpp',
  'reloader.cpp',
  'services.cpp',
  'shutdown.cpp',
  'systemd.cpp',
  'systemd_unit.cpp',
  'wiring.cpp',
)
