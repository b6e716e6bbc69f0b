sources = files('checkpoint_file_test.cpp')
deps = [state_dep]
