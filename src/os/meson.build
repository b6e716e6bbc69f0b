# Apart from the rest, so that a change there does not compile Asio again.
os_loop = static_library('os-loop', 'loop.cpp', dependencies: [base_dep, boost_dep])

os_dep = declare_dependency(
  link_with: static_library(
    'os',
    'random.cpp',
    'signals.cpp',
    'socket.cpp',
    'worker.cpp',
    dependencies: base_dep,
    link_with: os_loop,
  ),
  dependencies: base_dep,
)
