project(
  'pillion',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: [
    'buildtype=release',
    'warning_level=2',
    # The library headers cost more to compile than our code, so each folder pays for them once.
    'unity=on',
    'unity_size=40',
    # A distribution's package of a header-only library may pass the version check and yet be built as a shared
    # library, as toml++ is in Debian 13, or be years older than its version says, as RapidJSON is.
    'wrap_mode=forcefallback',
  ],
)

cpp = meson.get_compiler('cpp')
is_static = get_option('static')

add_project_arguments(
  '--std=c++2b',  # Meson 1.0 does not know cpp_std=c++23, and later ones warn of this flag with one dash.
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
  # GCC 13 and 14 guess that an element of a temporary span dies with the span.
  add_project_arguments(cpp.get_supported_arguments('-Wno-dangling-reference'), language: 'cpp')
endif
if get_option('buildtype') == 'release' and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'cpp')
endif
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'cpp')
endif
program_link_args = ['-Wl,--gc-sections', '-Wl,-z,relro,-z,now', is_static ? '-static-pie' : '-pie']
program_link_depends = []
order_link_args = []
if get_option('werror')
  program_link_args += '-Wl,--fatal-warnings'
endif
if is_static
  # Otherwise every start reads 600 KB of relocations, and they stay in memory. Not every linker can pack them.
  program_link_args += cpp.get_supported_link_arguments('-Wl,-z,pack-relative-relocs')

  # The kernel maps a program 64 KiB at a time. With its everyday code in one piece, far less is resident.
  order_link_args = ['-Wl,-T,' + meson.current_source_dir() / 'src/everyday.ld']
  program_link_depends += files('src/everyday.ld')

  # The programs link a copy of the C library that lacks the warnings that do not apply to them.
  program_link_depends += custom_target(
    output: 'libc.a',
    command: [
      find_program('scripts/quiet-libc.sh'),
      find_program('objcopy'),
      run_command(cpp.cmd_array(), '-print-file-name=libc.a', check: true).stdout().strip(),
      '@OUTPUT@',
    ],
    build_always_stale: true,  # An upgraded library may be dated earlier than the copy.
    build_by_default: false,
  )
  program_link_args += '-L' + meson.current_build_dir()
endif

# For code that runs neither for each line nor for each request. Its size is most of Pillion's resident memory.
for_size = get_option('buildtype') == 'release' ? ['optimization=s'] : []

threads_dep = dependency('threads')
openssl_dep = dependency('openssl', version: '>=3.0', static: is_static)
boost_dep = dependency('boost', version: '>=1.81', include_type: 'system')
abseil_time_dep = dependency('absl_time', static: is_static, include_type: 'system')
re2_dep = dependency('re2', static: is_static, include_type: 'system')
cpp.has_header('protozero/pbf_writer.hpp', required: true)
# Only its client is used, so its server's known faults do not reach Pillion.
httplib_dep = dependency('cpp-httplib', version: '>=0.43.2', include_type: 'system')
rapidjson_dep = dependency('RapidJSON', include_type: 'system')
cli11_dep = dependency('CLI11', version: '>=2.6', include_type: 'system')
toml_dep = dependency('tomlplusplus', version: '>=3.3', include_type: 'system')
# Used as headers only: base/format.cpp and base/log.cpp hold the one compiled copy of each.
fmt_dep = dependency('fmt', version: '>=12', include_type: 'system').partial_dependency(
  compile_args: true,
  includes: true,
)
spdlog_dep = dependency('spdlog', version: '>=1.17', include_type: 'system')

subdir('src')

executable(
  'pillion',
  'src/main.cpp',
  dependencies: cli_dep,
  link_args: program_link_args + order_link_args,
  link_depends: program_link_depends,
  install: true,
)
executable(
  'pillion-sandbox',
  'src/sandbox/main.cpp',
  dependencies: [sandbox_dep, os_dep, cli11_dep],
  link_args: program_link_args,
  link_depends: program_link_depends,
  install: true,
)

subdir('src/reference')
subdir('systemd')
subdir('tests')
