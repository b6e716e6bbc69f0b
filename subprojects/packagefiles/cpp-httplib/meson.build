project('cpp-httplib', 'cpp', version: '0.43.2')

httplib_dep = declare_dependency(include_directories: '.', compile_args: '-DCPPHTTPLIB_OPENSSL_SUPPORT')
meson.override_dependency('cpp-httplib', httplib_dep)
