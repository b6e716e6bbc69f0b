# Each NAME_fuzz.cpp in this folder is one libFuzzer program; corpus/NAME holds its seeds.
found = run_command('find', meson.current_source_dir(), '-name', '*_fuzz.cpp', '-printf', '%f\n', check: true)
foreach file : found.stdout().split()
  executable(
    'fuzz-' + file.replace('_fuzz.cpp', ''),
    file,
    dependencies: [config_dep, logs_dep, core_dep, otlp_dep, pinboard_dep, proxy_dep, link_dep],
    include_directories: '..',
    link_args: '-fsanitize=fuzzer',
  )
endforeach
