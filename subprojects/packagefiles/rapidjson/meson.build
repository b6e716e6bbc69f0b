project('rapidjson', 'cpp', version: '1.1.0')

rapidjson_dep = declare_dependency(include_directories: 'include')
meson.override_dependency('RapidJSON', rapidjson_dep)
