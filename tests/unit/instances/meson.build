sources = files()
deps = [instances_dep]
