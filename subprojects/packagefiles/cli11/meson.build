project('cli11', 'cpp', version: '2.6.0')

cli11_dep = declare_dependency(include_directories: 'include')
meson.override_dependency('CLI11', cli11_dep)
