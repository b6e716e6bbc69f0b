deploys_simulation = executable(
  'simulate-deploys',
  'simulation_test.cpp',
  dependencies: [test_dep, routing_dep],
  build_by_default: false,
)
test('deploys', deploys_simulation, suite: 'simulation', timeout: 600)
