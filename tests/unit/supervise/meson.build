sources = files()
deps = [supervise_dep]
