sources = files('listener.cpp', 'peer.cpp', 'server.cpp', 'timeout_list.cpp')

# Apart from the rest, so that a change there does not compile Beast again.
parts += static_library('http-head', 'head.cpp', dependencies: [base_dep, boost_dep])

http_socket = static_library(
  'http-socket',
  'blocking_socket.cpp',
  'reply_reader.cpp',
  'tls.cpp',
  'trust.cpp',
  cpp_args: is_static ? '-DPILLION_STATIC' : [],
  dependencies: [base_dep, openssl_dep],
  override_options: for_size,
)

# Apart from the rest: cpp-httplib is slow to compile, and the sandbox must not link this copy of it.
http_connection = static_library(
  'http-connection',
  'connection.cpp',
  dependencies: [os_dep, httplib_dep],
  link_with: http_socket,
  override_options: for_size,
)

# Outgoing calls, for use beside http_dep. A program that only serves need not compile them.
http_client_dep = declare_dependency(
  link_with: static_library(
    'http-client',
    'client.cpp',
    'dialer.cpp',
    'forward_proxy.cpp',
    'shared_job.cpp',
    'status_request.cpp',
    dependencies: os_dep,
    override_options: for_size,
    link_with: http_connection,
  ),
  dependencies: [os_dep, openssl_dep],
)
