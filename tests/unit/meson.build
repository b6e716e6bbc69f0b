# One program for each folder of src/. Each folder's meson.build sets `sources` and `deps`.
foreach folder : [
  'base',
  'os',
  'http',
  'calendar',
  'config',
  'logs',
  'state',
  'supervise',
  'guards',
  'instances',
  'core',
  'otlp',
  'proxy',
  'routing',
  'pinboard',
  'link',
  'app',
  'sandbox',
]
  sources = []
  subdir(folder)
  if sources.length() > 0
    program = executable(
      'test-' + folder,
      sources,
      dependencies: [test_dep, deps],
      override_options: ['optimization=0'],
      build_by_default: false,
    )
    test(folder, program, suite: 'unit', timeout: 600)
  endif
endforeach
