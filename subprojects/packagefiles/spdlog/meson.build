project('spdlog', 'cpp', version: '1.17.0')

spdlog_dep = declare_dependency(include_directories: 'include')
meson.override_dependency('spdlog', spdlog_dep)
