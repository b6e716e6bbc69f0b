sources = files(
  'address_test.cpp',
  'drain_test.cpp',
  'eviction_test.cpp',
  'redeploy_test.cpp',
  'registration_test.cpp',
  'router_test.cpp',
)
deps = [pinboard_dep, sandbox_model_dep]
