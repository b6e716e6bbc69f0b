core_world_deps = [test_deps, app_dep, sandbox_model_dep]

core_referee = static_library(
  'core-referee',
  'history.cpp',
  'ledger.cpp',
  'orders.cpp',
  'referee.cpp',
  'watch.cpp',
  'watch_children.cpp',
  'watch_cli.cpp',
  'watch_core.cpp',
  dependencies: core_world_deps,
  override_options: for_size,
  build_by_default: false,
)
core_world = static_library(
  'core-world',
  'job_story.cpp',
  'pillion.cpp',
  'story.cpp',
  'world.cpp',
  dependencies: core_world_deps,
  link_with: core_referee,
  override_options: for_size,
  build_by_default: false,
)

core_simulation = executable(
  'simulate-core',
  'simulation_test.cpp',
  'stories_test.cpp',
  dependencies: [test_dep, core_world_deps],
  link_with: core_world,
  override_options: for_size,
  build_by_default: false,
)
test('core', core_simulation, suite: 'simulation', timeout: 600)

# What follows tests the referee, with thousands of seeds. Under a sanitizer it would take minutes and show no more.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

planted_sources = custom_target(
  input: 'plant.py',
  output: 'planted_sources.hpp',
  depfile: 'planted_sources.d',
  command: [find_program('python3'), '@INPUT@', meson.project_source_root() / 'src', '@OUTPUT@', '@DEPFILE@'],
  build_by_default: false,
)
planted_simulation = executable(
  'simulate-core-planted',
  'planted.cpp',
  'planted_bugs_test.cpp',
  planted_sources,
  dependencies: [test_dep, core_world_deps],
  link_with: core_world,
  override_options: for_size + ['unity=off'],
  build_by_default: false,
)
test('core-planted', planted_simulation, suite: 'simulation', timeout: 600)
