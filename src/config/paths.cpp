#include "config/paths.hpp"

#include <algorithm>
#include <filesystem>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pillion::config {

std::string absolute_path(std::string_view path, std::string_view base) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::path whole = fs::absolute(fs::path(base) / path, error);
  if (error) return std::string(path);
  // Only the file system knows what ".." means after a link.
  fs::path walked;
  for (const fs::path& part : whole) {
    if (part == ".." && fs::is_symlink(walked, error)) walked = fs::weakly_canonical(walked, error);
    if (!part.empty() && part != ".") walked = part == ".." ? walked.parent_path() : walked / part;
  }
  return walked;
}

std::string path_segment(std::string_view name) {
  constexpr std::size_t longest = 200;
  std::string segment;
  for (const char letter : name) {
    if (letter == '.' && segment.empty()) {
      segment = "%2E";
    } else {
      segment += letter == '@' ? "@" : percent_encode({&letter, 1});
    }
  }
  if (segment.size() <= longest) return segment;
  return format("{}-{:016x}", segment.substr(0, longest), stable_hash(name));
}

}  // namespace pillion::config
