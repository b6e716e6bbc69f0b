# Core and Pinboard as plain state machines. The simulations drive these directly.
sandbox_model_dep = declare_dependency(
  link_with: static_library(
    'sandbox-model',
    'model/core.cpp',
    'model/core_api.cpp',
    'model/fields.cpp',
    'model/log_store.cpp',
    'model/message.cpp',
    'model/pinboard_placement.cpp',
    'model/pinboard_registry.cpp',
    'model/registration.cpp',
    dependencies: base_dep,
  ),
  dependencies: base_dep,
)
