sources = files()
deps = [link_dep]
