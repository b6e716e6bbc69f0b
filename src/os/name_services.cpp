#include "os/name_services.hpp"

#include <nss.h>

#include <mutex>

namespace pillion::os {

void use_built_in_name_services() {
#ifdef PILLION_STATIC
  static std::once_flag once;
  std::call_once(once, [] {
    ::__nss_configure_lookup("hosts", "files dns");
    for (const char* database : {"passwd", "group", "initgroups"})
      ::__nss_configure_lookup(database, "files");
  });
#endif
}

}  // namespace pillion::os
