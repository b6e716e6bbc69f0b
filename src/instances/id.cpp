#include "instances/id.hpp"

#include "base/text.hpp"

namespace pillion::instances {

std::optional<Id> Id::parse(std::string_view text) {
  const std::size_t slash = text.find('/', 1);
  if (!text.starts_with('/') || slash == std::string_view::npos || slash == 1) return std::nullopt;
  const std::string_view name = text.substr(slash + 1);
  if (name.empty() || name.size() > longest_name || name == "." || name == "..") return std::nullopt;
  if (name.find_first_of("/\\") != std::string_view::npos || printable(text) != text) return std::nullopt;
  return Id(std::string(text));
}

}  // namespace pillion::instances
