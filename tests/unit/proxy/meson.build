sources = files(
  'body_test.cpp',
  'children_test.cpp',
  'forwarded_test.cpp',
  'messages_test.cpp',
  'refusals_test.cpp',
  'streams_test.cpp',
)
deps = [proxy_dep]
