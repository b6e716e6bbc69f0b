# Each NAME_fuzz.cpp in this folder is one libFuzzer program; corpus/NAME holds its seeds.
foreach name : []
  executable(
    'fuzz-' + name,
    name + '_fuzz.cpp',
    dependencies: [config_dep, logs_dep, core_dep, pinboard_dep, proxy_dep, link_dep],
    link_args: '-fsanitize=fuzzer',
  )
endforeach
