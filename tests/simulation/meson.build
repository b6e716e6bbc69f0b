subdir('core')
subdir('pinboard')

foreach name, tested : {'deploys': routing_dep, 'schedules': guards_dep}
  program = executable(
    'simulate-' + name,
    name / 'simulation_test.cpp',
    dependencies: [test_dep, tested],
    build_by_default: false,
  )
  test(name, program, suite: 'simulation', timeout: 600)
endforeach
