sources = files('api.cpp', 'commands.cpp', 'copy_commands.cpp', 'metrics.cpp', 'outcomes.cpp', 'report.cpp')
