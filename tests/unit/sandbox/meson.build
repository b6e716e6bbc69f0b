sources = files('core_replay_test.cpp', 'core_test.cpp', 'pinboard_test.cpp')
deps = [sandbox_model_dep]
