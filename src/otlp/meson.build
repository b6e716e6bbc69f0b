sources = files('client.cpp', 'reply.cpp', 'request.cpp', 'source.cpp')
