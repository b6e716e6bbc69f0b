sources = files('schedule.cpp', 'zone.cpp')
deps += abseil_time_dep
