sources = files('schedule_test.cpp')
deps = [calendar_dep]
