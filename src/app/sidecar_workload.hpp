#pragma once

#include <memory>

#include "app/services.hpp"
#include "app/workload.hpp"

namespace pillion::app {

/// The processes of the shims that link to this sidecar. Installs Pillion into the link's directory and
/// listens there. The sidecar's own shutdown stops none of them: it waits for those that are ending too.
Result<std::unique_ptr<Workload>> open_sidecar_workload(os::Loop& loop, const config::Config& config,
                                                        Services& services);

}  // namespace pillion::app
