sources = files('failure_hook_test.cpp', 'memory_guard_test.cpp', 'timetable_test.cpp')
deps = [guards_dep]
