subdir('core')
subdir('deploys')
subdir('pinboard')
