#include "instances/tenants.hpp"

#include "base/backoff.hpp"
#include "base/log.hpp"
#include "supervise/service.hpp"

namespace pillion::instances {
namespace {

constexpr Duration first_backoff = 500ms;
constexpr Duration longest_backoff = 30s;
constexpr Duration stable_life = 10s;
constexpr std::size_t failures_remembered = 1024;

}  // namespace

Tenants::Tenants(const supervise::Context& context, const config::Process& spec, logs::Output& output,
                 Buried buried)
    : LocalHost(context.scheduler),
      context_(context),
      spec_(spec),
      output_(output),
      buried_(std::move(buried)) {
  context_.drain_timeout = Duration::zero();  // The pool drains as a whole.
}

std::vector<Inventory::Item> Tenants::items() const {
  std::vector<Inventory::Item> all;
  all.reserve(tenants_.size());
  for (const auto& [id, tenant] : tenants_) all.push_back({id, tenant.port, tenant.leaving});
  return all;
}

config::Process Tenants::spec_for_child() const {
  config::Process spec = spec_;
  spec.restart = config::Restart::never;
  spec.port.reset();
  return spec;
}

bool Tenants::open(const Id& id) {
  const Instant now = context_.scheduler.now();
  const auto failures = failures_.find(id);
  if (!admitting_ || !id.listed() || (failures != failures_.end() && now < failures->second.retry_at)) {
    return false;
  }
  const auto [entry, is_new] = tenants_.try_emplace(
      id, context_.scheduler, [this, id] { look_at(id); }, [this, id] { enforce_deadline(id); });
  if (!is_new) return true;

  Tenant& tenant = entry->second;
  const std::string label(spec_.namespaces.size() > 1 ? id.text() : id.name());
  tenant.child = supervise::make_service(context_, spec_for_child(), output_,
                                         {.env = variables_for(id), .label = label});
  tenant.subscription = tenant.child->changed.subscribe([&tenant] { tenant.look.soon(); });
  tenant.born = now;
  tenant.deadline.after(start_timeout);
  tenant.child->start(supervise::Origin::pillion, {});
  return true;
}

void Tenants::evict(const std::vector<Id>& ids, Instant force_at) {
  for (const Id& id : ids) {
    const auto entry = tenants_.find(id);
    if (entry == tenants_.end()) continue;
    Tenant& tenant = entry->second;
    dismiss(tenant);
    tenant.force_at = std::min(force_at, tenant.force_at.value_or(force_at));
    tenant.deadline.at(tenant.force_at);
  }
}

void Tenants::stop_all() {
  for (auto& [id, tenant] : tenants_) dismiss(tenant);
}

void Tenants::kill_all(std::string_view reason) {
  stop_all();
  for (auto& [id, tenant] : tenants_) tenant.child->kill(reason);
}

void Tenants::signal_all(int number) {
  for (auto& [id, tenant] : tenants_) tenant.child->signal(number);
}

void Tenants::dismiss(Tenant& tenant) {
  if (std::exchange(tenant.leaving, true)) return;
  tenant.deadline.cancel();
  tenant.child->stop(supervise::Origin::pillion);
}

void Tenants::enforce_deadline(const Id& id) {
  Tenant& tenant = tenants_.at(id);
  if (tenant.leaving) return tenant.child->kill("its id must be evicted");
  log::warning("{}: the child for {} was not ready within {}; it must listen on $PORT", spec_.name, id.text(),
               format_duration(start_timeout));
  tenant.failed = true;
  dismiss(tenant);
  tenant.child->kill("it never became ready");
}

void Tenants::look_at(const Id& id) {
  Tenant& tenant = tenants_.at(id);
  const supervise::Status& status = tenant.child->status();
  if (is_over(status.state) && !status.pid) return bury(id);
  if (!status.ready || tenant.leaving || tenant.port != 0) return;
  tenant.port = status.port;
  tenant.deadline.cancel();
  report(Opened{id, tenant.port});
}

void Tenants::bury(const Id& id) {
  const Instant now = context_.scheduler.now();
  const auto entry = tenants_.extract(id);
  const Tenant& tenant = entry.mapped();
  const supervise::Status& status = tenant.child->status();
  const bool crashed = !tenant.leaving && (status.state == supervise::State::failed || tenant.port == 0);
  if (tenant.port != 0 && now - tenant.born >= stable_life) failures_.erase(id);
  // A spawn that failed has said so itself.
  if (crashed && status.child > 0)
    log::warning("{}: the child for {}: {}", spec_.name, id.text(), status.detail);
  if (crashed || tenant.failed) count_failure(id);
  report(Gone{{id}, now});
  buried_(status);
}

void Tenants::count_failure(const Id& id) {
  if (failures_.size() >= failures_remembered && !failures_.contains(id)) {
    failures_.erase(
        std::ranges::min_element(failures_, {}, [](const auto& one) { return one.second.retry_at; }));
  }
  Failures& failures = failures_[id];
  failures.retry_at = context_.scheduler.now();
  if (failures.count++ == 0) return;  // As for any process, the first restart is at once.
  failures.retry_at +=
      backoff_delay(first_backoff, longest_backoff, failures.count - 2, context_.scheduler.chance());
}

}  // namespace pillion::instances
