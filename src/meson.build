# One library for each folder, which uses only those above it. `logs_dep` stands for `logs` and all that it uses.
layers = {
  'base': {'uses': []},
  'os': {'uses': ['base'], 'options': for_size},
  'http': {'uses': ['os']},
  'calendar': {'uses': ['base'], 'options': for_size},
  'config': {'uses': ['http', 'calendar'], 'options': for_size},
  'logs': {'uses': ['os']},
  'state': {'uses': ['config'], 'options': for_size},
  'supervise': {'uses': ['http_client', 'state', 'logs'], 'options': for_size},
  'guards': {'uses': ['supervise'], 'options': for_size},
  'instances': {'uses': ['supervise'], 'options': for_size},
  'core': {'uses': ['supervise'], 'options': for_size},
  'otlp': {'uses': ['supervise']},
  'proxy': {'uses': ['http']},
  'routing': {'uses': ['supervise', 'proxy']},
  'pinboard': {'uses': ['openssl', 'logs', 'instances', 'routing']},
  'link': {'uses': ['logs', 'instances'], 'options': for_size},
  'control': {'uses': ['core', 'otlp', 'pinboard'], 'options': for_size},
  'app': {'uses': ['link', 'control', 'guards'], 'options': for_size},
  'cli': {'uses': ['app'], 'options': for_size},
}

# Each folder's meson.build sets `sources`. It may set the compiler's `args`, and add to `deps` and to `parts`,
# which are libraries that it compiles apart from the rest.
foreach folder, layer : layers
  args = []
  parts = []
  deps = []
  foreach used : layer['uses']
    deps += get_variable(used + '_dep')
  endforeach
  subdir(folder)
  archive = static_library(
    folder,
    sources,
    cpp_args: args,
    dependencies: deps,
    link_with: parts,
    override_options: layer.get('options', []),
  )
  set_variable(folder + '_dep', declare_dependency(link_with: archive, dependencies: deps))
endforeach

subdir('sandbox')
