project('tomlplusplus', 'cpp', version: '3.3.0')

tomlplusplus_dep = declare_dependency(include_directories: 'include')
meson.override_dependency('tomlplusplus', tomlplusplus_dep)
