sources = files()
deps = [proxy_dep]
