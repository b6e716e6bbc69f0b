subdir('core')
subdir('pinboard')
