sources = files()
deps = [config_dep]
