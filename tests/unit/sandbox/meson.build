sources = files('core_replay_test.cpp')
deps = [sandbox_model_dep]
