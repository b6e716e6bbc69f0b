pinboard_simulation = executable(
  'simulate-pinboard',
  'simulation_test.cpp',
  'story.cpp',
  dependencies: [test_dep, pinboard_dep, sandbox_model_dep],
  build_by_default: false,
)
test('pinboard', pinboard_simulation, suite: 'simulation', timeout: 600)
