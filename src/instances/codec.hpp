#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "instances/host.hpp"

/// Orders and reports as JSON objects, for a Host at the far end of a link.
namespace pillion::instances {

/// No encoded order or report is longer.
inline constexpr std::size_t longest_message = std::size_t{16} << 20U;

std::string encode(const Order& order);
std::string encode(const Report& report);

Result<Order> decode_order(std::string_view text);
Result<Report> decode_report(std::string_view text);

}  // namespace pillion::instances
