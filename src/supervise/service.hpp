#pragma once

#include <memory>

#include "supervise/managed.hpp"

namespace pillion::supervise {

/// A process with one child at a time. A child is ready once its `ready` probe passes; without one, once
/// its port accepts if it has namespaces, and otherwise at once. With namespaces and no port it gets a
/// free one. Do not destroy it from inside one of its own calls or notifications.
std::unique_ptr<Managed> make_service(Context& context, config::Process spec, logs::Output& output,
                                      Instance instance = {});

}  // namespace pillion::supervise
