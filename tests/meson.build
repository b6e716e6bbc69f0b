doctest_dep = dependency('doctest', required: get_option('tests'), include_type: 'system')
rapidcheck_dep = cpp.find_library('rapidcheck', required: get_option('tests'))
if doctest_dep.found() and rapidcheck_dep.found()
  subdir('support')
  subdir('unit')
  subdir('simulation')
endif
if get_option('fuzz')
  subdir('fuzz')
endif
