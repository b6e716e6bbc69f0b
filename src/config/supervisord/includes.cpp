#include <glob.h>

#include <algorithm>
#include <span>

#include "base/file.hpp"
#include "base/text.hpp"
#include "config/limits.hpp"
#include "config/supervisord/keys.hpp"
#include "config/supervisord/reader.hpp"
#include "config/text.hpp"

namespace pillion::config::supervisord {
namespace {

/// The paths that fit a pattern, which starts from the folder of `file`, in the order of their bytes.
std::vector<std::string> paths_fitting(std::string_view pattern, std::string_view file) {
  std::string whole;
  for (const char letter : pattern.starts_with('/') ? "" : file.substr(0, file.rfind('/') + 1))
    whole += std::string_view("*?[").contains(letter) ? format("[{}]", letter) : std::string(1, letter);
  glob_t found{};
  ::glob(whole.append(pattern).c_str(), GLOB_NOESCAPE | GLOB_NOSORT, nullptr, &found);
  const std::span names(found.gl_pathv, found.gl_pathc);
  std::vector<std::string> paths(names.begin(), names.end());
  ::globfree(&found);
  std::ranges::sort(paths);
  return paths;
}

class Includer {
 public:
  Includer(const std::string& file, std::size_t bytes, Origin origin, Ini& ini, Problems& problems)
      : file_(file), bytes_(bytes), origin_(std::move(origin)), ini_(ini), problems_(problems) {}

  bool add_all(std::string patterns) {
    std::ranges::replace_if(patterns, [](char letter) { return letter == '\n' || letter == '\t'; }, ' ');
    for (const std::string_view pattern : split(patterns, ' ')) {
      const std::vector<std::string> paths = paths_fitting(pattern, file_);
      if (paths.empty()) problems_.warn(origin_, format("no file matches {}", excerpt(pattern)));
      files_ += std::max<std::size_t>(paths.size(), 1);
      if (files_ > limits::included_files)
        return refuse(format("it names more files than the limit of {}", limits::included_files));
      if (!std::ranges::all_of(paths, [this](const std::string& path) { return add(path); })) return false;
    }
    return is_whole_;
  }

 private:
  /// False at the limit.
  bool add(const std::string& path) {
    if (file_stamp(path).empty()) {
      problems_.warn(origin_, format("{} is not a file, and is left out", excerpt(path)));
      return true;
    }
    const auto text = read_text_file(path);
    if (!text) {
      problems_.add({path}, text.error().message);
      is_whole_ = false;
      return true;
    }
    bytes_ += text->size();
    if (bytes_ > limits::file_bytes) {
      return refuse(format("with {}, the files together are larger than the limit of {} MiB", excerpt(path),
                           limits::file_bytes >> 20));
    }
    parse_ini(*text, path, ini_, problems_);
    const auto nested = ini_.extract("include");
    if (nested && file_identity(path) != file_identity(file_))
      problems_.warn(nested.mapped().origin, "only the first file may include others, as under supervisord");
    return true;
  }

  bool refuse(std::string_view why) {
    problems_.add(origin_, why);
    return false;
  }

  const std::string& file_;
  std::size_t bytes_;
  std::size_t files_ = 0;
  bool is_whole_ = true;
  Origin origin_;
  Ini& ini_;
  Problems& problems_;
};

}  // namespace

bool add_includes(const std::string& file, std::size_t bytes, Ini& ini, const Environment& environment,
                  Problems& problems) {
  const auto section = ini.extract("include");
  if (!section) return true;
  Reading reading{ini, environment, problems};
  Keys keys(reading, section.mapped());
  if (!keys.find("files")) keys.complain("files", "has no files; add a line such as files = conf.d/*.conf");
  keys.warn_of_unused();
  const auto patterns = keys.text("files");
  return patterns && Includer(file, bytes, keys.origin_of("files"), ini, problems).add_all(*patterns);
}

}  // namespace pillion::config::supervisord
