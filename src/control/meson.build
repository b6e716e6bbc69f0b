sources = files('api.cpp', 'commands.cpp', 'metrics.cpp', 'report.cpp')
