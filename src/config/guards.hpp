#pragma once

#include "config/config.hpp"
#include "config/value.hpp"

/// The values of schedules and guards. As in parse.hpp, an error says what to write instead.
namespace pillion::config {

namespace parse {

Result<std::string> schedule(const Value& value);
Result<std::string> timezone(const Value& value);
Result<Size> memory_size(const Value& value);
Result<Size> file_size(const Value& value);
Result<Umask> umask(const Value& value);
Result<std::vector<os::Limit>> resource_limits(const Value& value);

}  // namespace parse

/// "300M".
std::string size_text(Size size);

std::string show(Size size);
std::string show(Umask mask);
std::string show(const std::vector<os::Limit>& limits);

}  // namespace pillion::config
