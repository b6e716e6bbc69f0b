sources = files()
deps = [http_dep]
