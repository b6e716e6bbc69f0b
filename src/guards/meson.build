sources = files('failure_hook.cpp', 'guards.cpp', 'memory_guard.cpp', 'timetable.cpp')
