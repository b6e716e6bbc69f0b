sources = files()
deps = [os_dep]
