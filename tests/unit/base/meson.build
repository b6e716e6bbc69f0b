sources = files()
deps = [base_dep]
