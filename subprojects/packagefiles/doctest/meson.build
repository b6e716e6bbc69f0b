project('doctest', 'cpp', version: '2.5.2')

doctest_dep = declare_dependency(include_directories: '.')
meson.override_dependency('doctest', doctest_dep)
