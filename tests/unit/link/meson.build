sources = files('frames_test.cpp', 'messages_test.cpp')
deps = [link_dep]
