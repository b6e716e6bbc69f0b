sources = files('dotenv_test.cpp', 'settings_test.cpp', 'shell_test.cpp')
deps = [config_dep]
