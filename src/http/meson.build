http_dep = declare_dependency(dependencies: os_dep)

# Apart from the rest: cpp-httplib is slow to compile, and the sandbox must not link this copy of it.
http_connection = static_library(
  'http-connection',
  'connection.cpp',
  dependencies: [os_dep, httplib_dep, openssl_dep],
)

http_client_dep = declare_dependency(
  link_with: static_library(
    'http-client',
    'client.cpp',
    'forward_proxy.cpp',
    dependencies: os_dep,
    link_with: http_connection,
  ),
  dependencies: [os_dep, openssl_dep],
)
