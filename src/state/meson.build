sources = files(
  'checkpoint_file.cpp',
  'claims.cpp',
  'directory.cpp',
  'file_repair.cpp',
  'move.cpp',
  'overlap_folder.cpp',
  'own_files.cpp',
  'snapshot.cpp',
)
