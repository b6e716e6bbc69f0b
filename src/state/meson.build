sources = files(
  'checkpoint.cpp',
  'checkpoint_file.cpp',
  'claims.cpp',
  'damage.cpp',
  'directory.cpp',
  'file_repair.cpp',
  'move.cpp',
  'overlap_folder.cpp',
  'own_files.cpp',
  'snapshot.cpp',
)
