#include "config/paths.hpp"

#include <unistd.h>

#include <filesystem>
#include <memory>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pillion::config {

std::string absolute_path(std::string_view path, std::string_view base) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::path whole = fs::path(base) / path;
  if (whole.is_relative()) {
    // $PWD, if that is where this process is: the path by which the user came.
    const std::unique_ptr<char, decltype(&std::free)> here(::get_current_dir_name(), &std::free);
    if (!here) return std::string(path);
    whole = fs::absolute(here.get(), error) / whole;
  }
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
