# Core and Pinboard as plain state machines. The simulations drive these directly.
sandbox_model_dep = declare_dependency(
  link_with: static_library(
    'sandbox-model',
    'model/core.cpp',
    'model/core_api.cpp',
    'model/core_state.cpp',
    'model/log_store.cpp',
    'model/message.cpp',
    'model/pinboard_placement.cpp',
    'model/pinboard_registry.cpp',
    'model/registration.cpp',
    dependencies: base_dep,
  ),
  dependencies: base_dep,
)

fs = import('fs')
page_files = []
foreach name : ['index.html', 'page.css', 'api.js', 'dom.js', 'log.js', 'page.js', 'sessions.js', 'workers.js']
  page_files += '{"/' + name + '", R"embedded(' + fs.read('page' / name) + ')embedded"}'
endforeach
configure_file(input: 'page_files.hpp.in', output: 'page_files.hpp', configuration: {'files': ',\n'.join(page_files)})

sandbox_control = static_library(
  'sandbox-control',
  'call_log.cpp',
  'control.cpp',
  'control_body.cpp',
  'faults.cpp',
  'log_page.cpp',
  'state_json.cpp',
  dependencies: sandbox_model_dep,
)

# Apart from the rest, so that a change there does not compile Asio and Beast again.
sandbox_net = static_library(
  'sandbox-net',
  'net/calls.cpp',
  'net/connection.cpp',
  'net/forward.cpp',
  'net/listener.cpp',
  'net/server.cpp',
  'net/wire.cpp',
  'net/write_lock.cpp',
  dependencies: [sandbox_model_dep, boost_dep, openssl_dep],
  link_with: sandbox_control,
)

sandbox_dep = declare_dependency(link_with: [sandbox_net, sandbox_control], dependencies: sandbox_model_dep)
