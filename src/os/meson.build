# Apart from the rest, so that a change there does not compile Asio again.
os_loop = static_library('os-loop', 'loop.cpp', dependencies: [base_dep, boost_dep])

os_dep = declare_dependency(
  link_with: static_library(
    'os',
    'cgroup.cpp',
    'channel.cpp',
    'inheritance.cpp',
    'install.cpp',
    'lock.cpp',
    'name_services.cpp',
    'notify.cpp',
    'proc.cpp',
    'random.cpp',
    'reaper.cpp',
    'signals.cpp',
    'socket.cpp',
    'spawn.cpp',
    'tree.cpp',
    'user.cpp',
    'worker.cpp',
    cpp_args: is_static ? '-DPILLION_STATIC' : [],
    dependencies: base_dep,
    override_options: for_size,
    link_with: os_loop,
  ),
  dependencies: base_dep,
)
