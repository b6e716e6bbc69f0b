sources = files()
deps = [sandbox_dep]
