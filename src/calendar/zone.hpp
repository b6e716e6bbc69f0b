#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "calendar/schedule.hpp"

namespace pillion::calendar {

using Time = std::chrono::sys_seconds;

/// A time zone, and the arithmetic of schedules in it, which is pure.
class Zone {
 public:
  /// An IANA name, or nothing for Pillion's own zone. The first call for a name reads the zone's file.
  static Result<Zone> named(const std::string& name);

  /// The first time of the schedule that is strictly later. Nothing if fifty years have none.
  std::optional<Time> next(const Schedule& schedule, Time after) const;

  /// RFC 3339, with this zone's offset.
  std::string text_of(Time time) const;

 private:
  struct Rules;
  explicit Zone(std::shared_ptr<const Rules> rules) : rules_(std::move(rules)) {}

  std::shared_ptr<const Rules> rules_;
};

/// RFC 3339, such as "2027-03-28T01:30:00+01:00".
Result<Time> parse_time(const std::string& text);

}  // namespace pillion::calendar
