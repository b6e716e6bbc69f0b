pinboard_deps = [http_dep, instances_dep, logs_dep, proxy_dep, openssl_dep]

pinboard_dep = declare_dependency(
  link_with: static_library(
    'pinboard',
    'address.cpp',
    'agent.cpp',
    'assumptions.cpp',
    'check.cpp',
    'client.cpp',
    'credentials.cpp',
    'held_ids.cpp',
    'lease.cpp',
    'refusals.cpp',
    'registrar.cpp',
    'requests.cpp',
    'router.cpp',
    'wire.cpp',
    dependencies: pinboard_deps,
  ),
  dependencies: pinboard_deps,
)
