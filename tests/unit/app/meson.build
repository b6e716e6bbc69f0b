sources = files('exit_policy_test.cpp')
deps = [app_dep]
