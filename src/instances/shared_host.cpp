#include "instances/shared_host.hpp"

#include "base/log.hpp"
#include "base/text.hpp"

namespace pillion::instances {
namespace {

constexpr std::size_t hooks_at_once = 16;

config::Action hook_for(const Id& id, config::Action hook) {
  if (auto* http = std::get_if<config::HttpAction>(&hook)) {
    std::size_t path_end = std::min(http->url.find('?'), http->url.size());
    if (http->url[path_end - 1] == '/') http->url.erase(--path_end, 1);
    http->url.insert(path_end,
                     format("/{}/{}", percent_encode(id.space().substr(1)), percent_encode(id.name())));
  }
  return hook;
}

}  // namespace

SharedHost::SharedHost(supervise::Context& context, supervise::Unit& process)
    : LocalHost(context.scheduler),
      context_(context),
      process_(process),
      hooks_late_(context.scheduler, [this] { restart("its evict hook is too slow"); }),
      force_(context.scheduler, [this] { process_.kill("it still holds ids that must be evicted"); }),
      subscription_(process.changed.subscribe([this] { follow_child(); })) {}

std::vector<Inventory::Item> SharedHost::items() const {
  std::vector<Inventory::Item> all;
  all.reserve(held_.size());
  for (const auto& [id, leaving] : held_) all.push_back({id, process_.status().port, leaving});
  return all;
}

bool SharedHost::open(const Id& id) {
  const supervise::Status& status = process_.status();
  if (!status.ready) return false;
  child_ = status.child;
  held_.emplace(id, false);
  report(Opened{id, status.port});
  return true;
}

void SharedHost::evict(const std::vector<Id>& ids, Instant force_at) {
  const Instant now = context_.scheduler.now();
  bool any = false;
  for (const Id& id : ids) {
    const auto entry = held_.find(id);
    if (entry == held_.end()) continue;
    if (bool& is_leaving = entry->second; !is_leaving) {
      is_leaving = true;
      ++leaving_;
      awaiting_hook_.push_back(id);
    }
    any = true;
  }
  if (!any) return;
  if (process_.spec().instances == config::Instances::stateless) {
    for (const Id& id : std::exchange(awaiting_hook_, {})) forget(id, now);
    return;
  }
  if (!force_at_ || force_at < *force_at_) {
    force_at_ = force_at;
    hooks_late_.at(now + ((force_at - now) / 2));
    force_.at(force_at);
  }
  call_hooks();
}

void SharedHost::call_hooks() {
  if (restarting_ || !process_.spec().evict) return restart("it holds ids that must be evicted");
  while (!awaiting_hook_.empty() && hooks_.size() < hooks_at_once) {
    if (!awaiting_hook_.front().listed()) return restart("it holds too many ids to evict them one by one");
    call_hook(awaiting_hook_.front());
    awaiting_hook_.pop_front();
  }
}

void SharedHost::call_hook(const Id& id) {
  const Instant now = context_.scheduler.now();
  const config::Process& spec = process_.spec();
  hooks_[id] = context_.launcher.call(
      hook_for(id, *spec.evict), spec, {.env = variables_for(id), .port = process_.status().port},
      std::max<Duration>(*force_at_ - now, 1ms), [this, id, now](const Result<>& result) {
        if (!result) return restart(format("its evict hook failed ({})", result.error().message));
        const auto finished = hooks_.extract(id);
        forget(finished.key(), now);
        call_hooks();
      });
}

void SharedHost::restart(std::string_view reason) {
  hooks_late_.cancel();
  awaiting_hook_.clear();
  hooks_.clear();
  if (!restarting_) {
    restarting_ = true;
    if (process_.status().state == supervise::State::running) {
      log::warning("{}: restarting, because {}", process_.spec().name, reason);
    }
    process_.restart(reason);
  }
  // With every id leaving no request is left to wait for, and there may be nobody else to say so.
  if (leaving_ == held_.size()) process_.drained();
}

void SharedHost::forget(const Id& id, Instant since) {
  report(Gone{{id}, since});
  held_.erase(id);
  if (--leaving_ == 0) end_eviction();
}

void SharedHost::follow_child() {
  const supervise::Status& status = process_.status();
  if (held_.empty() || (status.pid && status.child == child_)) return;
  Gone gone{.since = context_.scheduler.now()};
  while (!held_.empty()) gone.ids.push_back(std::move(held_.extract(held_.begin()).key()));
  report(std::move(gone));
  end_eviction();
}

void SharedHost::end_eviction() {
  leaving_ = 0;
  awaiting_hook_.clear();
  hooks_.clear();
  restarting_ = false;
  force_at_.reset();
  hooks_late_.cancel();
  force_.cancel();
}

}  // namespace pillion::instances
