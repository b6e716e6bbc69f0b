# ./dev docs runs this. What it writes is committed, so that a cross build need not run it.
executable(
  'pillion-reference',
  'completions.cpp',
  'main.cpp',
  'pages.cpp',
  'schema.cpp',
  dependencies: cli_dep,
  link_args: program_link_args,
  link_depends: program_link_depends,
  build_by_default: false,
)

packaging = meson.project_source_root() / 'packaging'
install_man(packaging / 'pillion.1', packaging / 'pillion-sandbox.1')
install_data(
  packaging / 'completions/pillion.bash',
  rename: 'pillion',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)
install_data(packaging / 'completions/_pillion', install_dir: get_option('datadir') / 'zsh/site-functions')
install_data(packaging / 'pillion.schema.json', install_dir: get_option('datadir') / 'pillion')
