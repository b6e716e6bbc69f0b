logs_deps = [base_dep, os_dep]

logs_dep = declare_dependency(
  link_with: static_library(
    'logs',
    'browser.cpp',
    'console.cpp',
    'cursor.cpp',
    'hub.cpp',
    'journal.cpp',
    'log.cpp',
    'masks.cpp',
    'outlet.cpp',
    'pacer.cpp',
    'pipe.cpp',
    'process_output.cpp',
    'records.cpp',
    'segment.cpp',
    'segment_index.cpp',
    'splitter.cpp',
    'store.cpp',
    'text.cpp',
    'write_failures.cpp',
    dependencies: logs_deps,
  ),
  dependencies: logs_deps,
)
