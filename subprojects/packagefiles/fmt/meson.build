project('fmt', 'cpp', version: '12.1.0')

fmt_dep = declare_dependency(include_directories: 'include')
meson.override_dependency('fmt', fmt_dep)
