sources = files()
deps = [pinboard_dep]
