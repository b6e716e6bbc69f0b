#pragma once

#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "sandbox/model/message.hpp"

namespace pillion::sandbox {

enum class Service { core, pinboard };

std::optional<Service> service_named(std::string_view name);

/// Which calls go wrong, and how. docs/sandbox.md describes each member.
struct Fault {
  std::int64_t id = 0;

  Service service = Service::core;
  std::string path{};
  std::string containing{};
  std::string client_id{};
  std::int64_t larger_than = -1;
  std::optional<std::int64_t> times{};

  bool handle_first = false;
  bool hang = false;
  Duration delay{};
  Duration delay_per_line{};
  bool drop = false;
  std::optional<Response> answer{};
};

Result<Fault> parse_fault(std::string_view body);

/// The faults in force. A fault that has used up its `times` stays until it is removed.
class Faults {
 public:
  std::int64_t add(Fault fault);
  bool remove(std::int64_t id);
  void clear() { faults_.clear(); }
  bool contains(std::int64_t id) const;

  /// The oldest fault that fits the call, which is counted against it; or one that does no harm.
  Fault take(Service service, const Request& request, std::string_view client_id);

 private:
  std::vector<Fault> faults_;
  std::int64_t last_id_ = 0;
};

}  // namespace pillion::sandbox
