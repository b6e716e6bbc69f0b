core_world_deps = [test_deps, app_dep, sandbox_model_dep]

# The referee needs none of Pillion's headers, so a change to those does not compile it again.
core_referee = static_library(
  'core-referee',
  'ledger.cpp',
  'orders.cpp',
  'referee.cpp',
  'watch.cpp',
  'watch_commands.cpp',
  dependencies: core_world_deps,
  override_options: for_size,
  build_by_default: false,
)
core_world = static_library(
  'core-world',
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
  dependencies: [test_dep, core_world_deps],
  link_with: core_world,
  override_options: for_size,
  build_by_default: false,
)
test('core', core_simulation, suite: 'simulation', timeout: 600)
