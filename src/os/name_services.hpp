#pragma once

namespace pillion::os {

/// In a static build, keeps libc from loading the host's name-service modules, which may not match it.
/// Hosts then come from /etc/hosts and DNS, and users from /etc/passwd. Call before each look-up, from any
/// thread; only the first call costs anything.
void use_built_in_name_services();

}  // namespace pillion::os
