#include "os/install.hpp"

#include <unistd.h>

#include <filesystem>

#include "os/random.hpp"

namespace pillion::os {

Result<> install_self(const std::string& directory) {
  namespace fs = std::filesystem;
  const std::string draft = format("{}/.pillion-{}", directory, random_hex(4));
  try {
    fs::create_directories(directory);
    fs::copy_file("/proc/self/exe", draft);
    fs::permissions(draft, fs::perms{0755});
    fs::rename(draft, directory + "/pillion");
    return {};
  } catch (const fs::filesystem_error& error) {
    ::unlink(draft.c_str());
    return fail_errno("cannot install Pillion into " + directory, error.code().value());
  }
}

}  // namespace pillion::os
