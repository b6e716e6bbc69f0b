sources = files(
  'frames.cpp',
  'messages.cpp',
  'remote_process.cpp',
  'shim.cpp',
  'sidecar.cpp',
  'sockets.cpp',
)
