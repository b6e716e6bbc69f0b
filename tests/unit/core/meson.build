sources = files()
deps = [core_dep]
