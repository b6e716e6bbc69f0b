proxy_dep = declare_dependency(
  link_with: static_library(
    'proxy',
    'body.cpp',
    'front_door.cpp',
    'pool.cpp',
    'relay.cpp',
    'relay_response.cpp',
    'rewrite.cpp',
    'upstream.cpp',
    dependencies: http_dep,
  ),
  dependencies: http_dep,
)
