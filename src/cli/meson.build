sources = files(
  'check.cpp',
  'commands.cpp',
  'control.cpp',
  'control_client.cpp',
  'dispatch.cpp',
  'doctor.cpp',
  'exec.cpp',
  'import.cpp',
  'logs.cpp',
  'status.cpp',
  'status_rows.cpp',
  'supervise.cpp',
  'top/exchange.cpp',
  'top/picture.cpp',
  'top/screen.cpp',
  'top/top.cpp',
)

# Apart from the rest, so that a change there does not compile CLI11 again.
parts += static_library(
  'cli-parser',
  'parser.cpp',
  cpp_args: '-DCLI11_DISABLE_EXTRA_VALIDATORS=1',  # Each is built at every start.
  dependencies: [base_dep, cli11_dep],
  override_options: for_size,
)
