sources = files(
  'cgroup.cpp',
  'channel.cpp',
  'clock_watch.cpp',
  'file_place.cpp',
  'inheritance.cpp',
  'install.cpp',
  'keyboard.cpp',
  'kill_switch.cpp',
  'limits.cpp',
  'lock.cpp',
  'name_services.cpp',
  'notify.cpp',
  'path_watch.cpp',
  'pipe_readers.cpp',
  'port_check.cpp',
  'proc.cpp',
  'random.cpp',
  'reaper.cpp',
  'shells.cpp',
  'signal_witness.cpp',
  'signals.cpp',
  'socket.cpp',
  'spawn.cpp',
  'tree.cpp',
  'user.cpp',
  'worker.cpp',
)
args = is_static ? '-DPILLION_STATIC' : []

# Apart from the rest, which is built for size.
parts += static_library('os-loop', 'buffered_socket.cpp', 'loop.cpp', dependencies: base_dep)

# Code that runs in a new process which shares Pillion's memory: it must call no sanitizer, nor any inline
# function whose one copy may be another file's.
parts += static_library(
  'os-exec',
  'exec_steps.cpp',
  cpp_args: '-fno-sanitize=all',
  dependencies: base_dep,
  override_options: ['optimization=2'],
)
