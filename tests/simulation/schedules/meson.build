schedules_simulation = executable(
  'simulate-schedules',
  'simulation_test.cpp',
  dependencies: [test_dep, guards_dep],
  build_by_default: false,
)
test('schedules', schedules_simulation, suite: 'simulation', timeout: 600)
