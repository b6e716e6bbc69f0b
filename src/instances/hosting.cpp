#include "instances/hosting.hpp"

#include "instances/local_host.hpp"

namespace pillion::instances {

std::unique_ptr<Host> make_host(supervise::Context& context, supervise::Unit& unit) {
  if (unit.spec().namespaces.empty()) return nullptr;
  if (unit.spec().is_per_id()) return make_per_id_host(context.scheduler, unit);
  return make_shared_host(context, unit);
}

Hosting::Hosting(supervise::Context& context, const supervise::Table& table,
                 std::function<void(supervise::Unit&, Host&)> attach, std::function<void()> detach)
    : context_(context), table_(table), attach_(std::move(attach)), detach_(std::move(detach)) {}

void Hosting::follow(supervise::Unit& unit) {
  if (&unit != unit_) return take_up(unit);
  const config::Process& spec = unit.spec();
  if (table_.find(spec.name) && spec.namespaces == spec_.namespaces && spec.instances == spec_.instances)
    return;
  detach_();
  host_.reset();
  unit_ = nullptr;
  for (supervise::Unit* other : table_.units()) take_up(*other);
}

void Hosting::take_up(supervise::Unit& unit) {
  if (unit_ || unit.spec().namespaces.empty() || !table_.find(unit.spec().name)) return;
  unit_ = &unit;
  spec_ = unit.spec();
  host_ = make_host(context_, unit);
  attach_(unit, *host_);
}

}  // namespace pillion::instances
