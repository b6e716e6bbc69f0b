# The end-to-end tests run Pillion under this.
fail_calls = executable('fail-calls', 'fail_calls.cpp', dependencies: base_dep, build_by_default: false)
test('fail-calls', fail_calls, args: ['1', '0', '/nonexistent', 'true'], suite: 'unit')
