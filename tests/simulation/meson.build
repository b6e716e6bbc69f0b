subdir('core')
subdir('deploys')
subdir('pinboard')
subdir('schedules')
