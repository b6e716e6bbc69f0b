sources = files()
deps = [logs_dep]
