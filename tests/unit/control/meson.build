sources = files()
deps = [control_dep]
