#include "base/result.hpp"

#include <system_error>

namespace pillion {

std::unexpected<Error> fail_errno(std::string_view context, int code) {
  return std::unexpected(Error{format("{}: {}", context, std::generic_category().message(code)), code});
}

}  // namespace pillion
