test_deps = [doctest_dep, declare_dependency(include_directories: '..')]
test_dep = declare_dependency(
  link_with: static_library('test-main', 'main.cpp', dependencies: test_deps, build_by_default: false),
  dependencies: test_deps,
  compile_args: '-DPILLION_TESTS_DIR="@0@"'.format(meson.project_source_root() / 'tests'),
)
