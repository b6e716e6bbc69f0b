state_dep = declare_dependency(
  link_with: static_library(
    'state',
    'checkpoint_file.cpp',
    'claims.cpp',
    'directory.cpp',
    'file_repair.cpp',
    'move.cpp',
    'own_files.cpp',
    'snapshot.cpp',
    dependencies: [config_dep, os_dep],
    override_options: for_size,
  ),
  dependencies: [config_dep, os_dep],
)
