#include <limits>
#include <utility>

#include "base/text.hpp"
#include "config/document.hpp"
#include "config/limits.hpp"
#include "config/text.hpp"
#include "config/typography.hpp"

namespace pillion::config {
namespace {

std::string cure_for_name(std::string_view name) {
  if (const auto odd = odd_character_in(name)) return "the line has " + *odd;
  return R"(write NAME: COMMAND, with a name of letters, digits, "_" and "-")";
}

void assign(ProcessValues& process, std::string_view key, std::string text) {
  process.values[key] = {.items = {std::move(text)}, .origin = process.origin};
}

}  // namespace

Document parse_procfile(std::string_view text, const std::string& file, std::uint16_t first_port,
                        Problems& problems) {
  Document document;
  std::map<std::string_view, unsigned> lines;
  for (unsigned number = 1; !text.empty() && lines.size() <= limits::processes; ++number) {
    const std::string_view line = trim(take_line(text));
    if (line.empty() || line.starts_with('#')) continue;
    const std::size_t colon = line.find(':');
    const std::string_view name = trim(line.substr(0, colon));
    if (colon == std::string_view::npos || name.empty() || !is_word(name, "_-")) {
      problems.add({file, number}, cure_for_name(name));
    } else if (const auto [first, fresh] = lines.emplace(name, number); !fresh) {
      problems.add({file, number, std::string(name)},
                   format("line {} has this name too; rename one", first->second));
    } else {
      document.processes.push_back({std::string(name), {file, number, std::string(name)}});
      assign(document.processes.back(), "command", std::string(trim(line.substr(colon + 1))));
    }
  }

  // A release serves nothing, so it gets the last number wherever it stands.
  std::size_t next_port = first_port;
  const std::size_t last_port = first_port + (100 * (document.processes.size() - 1));
  for (ProcessValues& process : document.processes) {
    const bool is_release = process.name == "release";
    const std::size_t port = is_release ? last_port : next_port;
    if (!is_release) next_port += 100;
    if (port <= std::numeric_limits<std::uint16_t>::max()) assign(process, "port", std::to_string(port));
    if (is_release) {
      assign(process, "type", "progressive");
    } else if (lines.contains("release")) {
      assign(process, "after", "release");
    }
  }
  return document;
}

}  // namespace pillion::config
