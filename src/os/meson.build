# Apart from the rest, which is built for size.
os_loop = static_library('os-loop', 'buffered_socket.cpp', 'loop.cpp', dependencies: base_dep)

# Code that runs in a new process which shares Pillion's memory: it must call no sanitizer, nor any inline
# function whose one copy may be another file's.
os_exec = static_library(
  'os-exec',
  'exec_steps.cpp',
  cpp_args: '-fno-sanitize=all',
  dependencies: base_dep,
  override_options: ['optimization=2'],
)

os_dep = declare_dependency(
  link_with: static_library(
    'os',
    'cgroup.cpp',
    'channel.cpp',
    'inheritance.cpp',
    'install.cpp',
    'keyboard.cpp',
    'kill_switch.cpp',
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
    cpp_args: is_static ? '-DPILLION_STATIC' : [],
    dependencies: base_dep,
    override_options: for_size,
    link_with: [os_loop, os_exec],
  ),
  dependencies: base_dep,
)
