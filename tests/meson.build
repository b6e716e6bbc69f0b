doctest_dep = dependency('doctest', required: get_option('tests'), include_type: 'system')
if doctest_dep.found()
  subdir('support')
  subdir('unit')
  subdir('simulation')
  subdir('faults')
endif
if get_option('fuzz')
  subdir('fuzz')
endif
