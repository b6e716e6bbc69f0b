sources = files(
  'disk_copy.cpp',
  'frames.cpp',
  'messages.cpp',
  'mirror.cpp',
  'remote_process.cpp',
  'shim.cpp',
  'sidecar.cpp',
  'sockets.cpp',
)
