#include "sandbox/faults.hpp"

#include <algorithm>

#include "sandbox/control_body.hpp"

namespace pillion::sandbox {
namespace {

bool fits(const Fault& fault, const Request& request, std::string_view client_id) {
  return fault.times != 0 && request.path().starts_with(fault.path) &&
         request.body.contains(fault.containing) &&
         (fault.client_id.empty() || fault.client_id == client_id) &&
         std::ssize(request.body) > fault.larger_than;
}

}  // namespace

std::optional<Service> service_named(std::string_view name) {
  if (name == "core") return Service::core;
  if (name == "pinboard") return Service::pinboard;
  return std::nullopt;
}

Result<Fault> parse_fault(std::string_view body) {
  ControlBody fields(body, {"service", "path", "containing", "clientId", "largerThan", "times", "handleFirst",
                            "hang", "delay", "delayPerLine", "drop", "status", "headers", "body"});
  const auto text = [&](std::string_view key) { return fields.text(key).value_or(""); };
  const auto service = service_named(text("service"));
  Fault fault{.service = service.value_or(Service::core),
              .path = text("path"),
              .containing = text("containing"),
              .client_id = text("clientId"),
              .larger_than = fields.integer("largerThan").value_or(-1),
              .times = fields.integer("times"),
              .handle_first = fields.flag("handleFirst").value_or(false),
              .hang = fields.flag("hang").value_or(false),
              .delay = fields.seconds("delay").value_or(0s),
              .delay_per_line = fields.seconds("delayPerLine").value_or(0s),
              .drop = fields.flag("drop").value_or(false)};
  const auto status = fields.integer("status");
  const auto headers = fields.text_map("headers");
  if (status) fault.answer = {static_cast<int>(*status), {headers.begin(), headers.end()}, text("body")};

  if (auto checked = fields.check(); !checked) return std::unexpected(checked.error());
  if (!service) return fail("service must be core or pinboard");
  if (status && (*status < 200 || *status > 599)) return fail("status must be from 200 to 599");
  if (fault.times.value_or(1) < 1) return fail("times must be 1 or more");
  return fault;
}

std::int64_t Faults::add(Fault fault) {
  fault.id = ++last_id_;
  faults_.push_back(std::move(fault));
  return last_id_;
}

bool Faults::remove(std::int64_t id) {
  return std::erase_if(faults_, [&](const Fault& fault) { return fault.id == id; }) > 0;
}

bool Faults::contains(std::int64_t id) const {
  return std::ranges::find(faults_, id, &Fault::id) != faults_.end();
}

Fault Faults::take(Service service, const Request& request, std::string_view client_id) {
  for (Fault& fault : faults_) {
    if (fault.service != service || !fits(fault, request, client_id)) continue;
    if (fault.times) --*fault.times;
    return fault;
  }
  return {};
}

}  // namespace pillion::sandbox
