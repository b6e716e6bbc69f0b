project(
  'pillion',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  # Unity: the library headers cost more to compile than our code, so each folder pays for them once.
  default_options: ['buildtype=release', 'warning_level=2', 'werror=true', 'unity=on', 'unity_size=40'],
)

cpp = meson.get_compiler('cpp')
is_static = get_option('static')

add_project_arguments(
  '-std=c++2b',  # Meson 1.0 does not know cpp_std=c++23.
  '-Wshadow',
  '-Wconversion',
  '-Wno-sign-conversion',
  '-Wnon-virtual-dtor',
  '-ffunction-sections',
  '-fdata-sections',
  '-fstack-protector-strong',
  '-fPIE',
  language: 'cpp',
)
if cpp.get_id() == 'clang'
  # libstdc++ 12 hides <expected> from a clang that reports the older value.
  add_project_arguments('-D__cpp_concepts=202002L', '-Wno-builtin-macro-redefined', language: 'cpp')
else
  # GCC 12 reports overlaps in std::string's operator+ (GCC bug 105329), and unset strings in nested
  # aggregates, where there are none. clang's warnings cover both.
  add_project_arguments('-Wno-restrict', '-Wno-maybe-uninitialized', language: 'cpp')
endif
if get_option('buildtype') == 'release' and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'cpp')
endif
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'cpp')
endif
program_link_args = ['-Wl,--gc-sections', '-Wl,-z,relro,-z,now', is_static ? '-static-pie' : '-pie']
if is_static
  # Otherwise every start reads 600 KB of relocations, and they stay in memory.
  program_link_args += '-Wl,-z,pack-relative-relocs'
endif

# For code that runs neither for each line nor for each request. Its size is most of Pillion's resident memory.
for_size = get_option('buildtype') == 'release' ? ['optimization=s'] : []

threads_dep = dependency('threads')
openssl_dep = dependency('openssl', version: '>=3.0', static: is_static)
boost_dep = dependency('boost', version: '>=1.81', include_type: 'system')
# Only its client is used, so its server's known faults do not reach Pillion.
httplib_dep = dependency('cpp-httplib', version: '>=0.43.2', include_type: 'system')
rapidjson_dep = dependency('RapidJSON', include_type: 'system')
cli11_dep = dependency('CLI11', version: '>=2.6', include_type: 'system')
toml_dep = dependency(
  'tomlplusplus',
  version: '>=3.3',
  include_type: 'system',
  default_options: ['compile_library=false'],
)
# Used as headers only: base/format.cpp and base/log.cpp hold the one compiled copy of each.
fmt_dep = dependency('fmt', version: '>=12', include_type: 'system').partial_dependency(
  compile_args: true,
  includes: true,
)
spdlog_dep = dependency('spdlog', version: '>=1.17', include_type: 'system')

subdir('src')

executable('pillion', 'src/main.cpp', dependencies: cli_dep, link_args: program_link_args, install: true)
executable(
  'pillion-sandbox',
  'src/sandbox/main.cpp',
  dependencies: [sandbox_dep, os_dep, cli11_dep],
  link_args: program_link_args,
  install: true,
)

subdir('src/reference')
subdir('systemd')
subdir('tests')
