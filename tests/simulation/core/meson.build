core_simulation = executable(
  'simulate-core',
  'planted_bugs_test.cpp',
  'referee.cpp',
  'simulation_test.cpp',
  'story.cpp',
  dependencies: [test_dep, core_dep, sandbox_model_dep],
  build_by_default: false,
)
test('core', core_simulation, suite: 'simulation', timeout: 600)
