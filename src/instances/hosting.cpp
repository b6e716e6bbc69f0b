#include "instances/hosting.hpp"

#include <algorithm>

#include "config/replicas.hpp"
#include "instances/local_host.hpp"

namespace pillion::instances {

std::unique_ptr<Host> make_host(supervise::Context& context, supervise::Unit& unit) {
  if (unit.spec().namespaces.empty()) return nullptr;
  if (unit.spec().is_per_id()) return make_per_id_host(context.scheduler, unit);
  return make_shared_host(context, unit);
}

Hosting::Hosting(supervise::Context& context, const supervise::Table& table,
                 std::function<void(supervise::Unit&, Host&)> attach,
                 std::function<void(supervise::Unit&)> detach)
    : context_(context), table_(table), attach_(std::move(attach)), detach_(std::move(detach)) {}

void Hosting::follow(supervise::Unit& unit) {
  const auto known = hosted_.find(&unit);
  if (known == hosted_.end()) return take_up(unit);
  const config::Process& spec = unit.spec();
  const config::Process& told = known->second.spec;
  if (table_.find(spec.name) && spec.namespaces == told.namespaces && spec.instances == told.instances)
    return;
  detach_(unit);
  hosted_.erase(known);
  for (supervise::Unit* other : table_.units()) take_up(*other);
}

/// A namespace that a reload moves to another process is that one's only once the first has let go of it.
void Hosting::take_up(supervise::Unit& unit) {
  const config::Process& spec = unit.spec();
  if (spec.namespaces.empty() || hosted_.contains(&unit) || table_.find(spec.name) == nullptr) return;
  const auto is_in_the_way = [&](const auto& other) {
    return config::common_namespace(spec, other.second.spec) != nullptr;
  };
  if (std::ranges::any_of(hosted_, is_in_the_way)) return;
  attach_(unit, *hosted_.emplace(&unit, Hosted{spec, make_host(context_, unit)}).first->second.host);
}

}  // namespace pillion::instances
