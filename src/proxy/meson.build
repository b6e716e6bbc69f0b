sources = files(
  'body.cpp',
  'front_door.cpp',
  'pool.cpp',
  'relay.cpp',
  'relay_response.cpp',
  'rewrite.cpp',
  'upstream.cpp',
)
