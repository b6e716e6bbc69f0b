#include <deque>
#include <map>

#include "base/log.hpp"
#include "base/text.hpp"
#include "instances/local_host.hpp"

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

/// Ids that live together in one child. Evicting one calls the evict hook. With no hook, or one that fails
/// or takes more than half of the time, the child is restarted, and at the deadline it is killed.
/// A stateless child has nothing to lose, so its ids are simply forgotten.
class SharedHost final : public LocalHost {
 public:
  SharedHost(supervise::Context& context, supervise::Unit& unit)
      : LocalHost(context.scheduler),
        context_(context),
        unit_(unit),
        hooks_late_(context.scheduler, [this] { restart("its evict hook is too slow"); }),
        force_(context.scheduler, [this] { unit_.kill("it still holds ids that must be evicted"); }),
        subscription_(unit.changed.subscribe([this] { follow_child(); })) {}

 private:
  std::vector<Inventory::Item> items() const override {
    std::vector<Inventory::Item> all;
    all.reserve(held_.size());
    for (const auto& [id, leaving] : held_) all.push_back({id, unit_.status().port, leaving});
    return all;
  }

  bool open(const Id& id) override {
    const supervise::Status& status = unit_.status();
    if (!status.ready) return false;
    child_ = status.child;
    held_.emplace(id, false);
    report(Opened{id, status.port});
    return true;
  }

  void evict(const std::vector<Id>& ids, Instant force_at) override {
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
    if (unit_.spec().instances == config::Instances::stateless) {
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

  void call_hooks() {
    if (restarting_ || !unit_.spec().evict) return restart("it holds ids that must be evicted");
    while (!awaiting_hook_.empty() && hooks_.size() < hooks_at_once) {
      if (!awaiting_hook_.front().listed()) return restart("it holds too many ids to evict them one by one");
      call_hook(awaiting_hook_.front());
      awaiting_hook_.pop_front();
    }
  }

  void call_hook(const Id& id) {
    const Instant now = context_.scheduler.now();
    const config::Process& spec = unit_.spec();
    hooks_[id] = context_.launcher.call(
        hook_for(id, *spec.evict), spec, {.env = variables_for(id), .port = unit_.status().port},
        std::max<Duration>(*force_at_ - now, 1ms), [this, id, now](const Result<>& result) {
          if (!result) return restart(format("its evict hook failed ({})", result.error().message));
          const auto finished = hooks_.extract(id);
          forget(finished.key(), now);
          call_hooks();
        });
  }

  void restart(std::string_view reason) {
    hooks_late_.cancel();
    awaiting_hook_.clear();
    hooks_.clear();
    if (!restarting_) {
      restarting_ = true;
      if (unit_.status().state == supervise::State::running) {
        log::warning("{}: restarting, because {}", unit_.spec().name, reason);
      }
      unit_.restart(reason);
    }
    // With every id leaving no request is left to wait for, and there may be nobody else to say so.
    if (leaving_ == held_.size()) unit_.drained();
  }

  void forget(const Id& id, Instant since) {
    report(Gone{{id}, since});
    held_.erase(id);
    if (--leaving_ == 0) end_eviction();
  }

  void follow_child() {
    const supervise::Status& status = unit_.status();
    if (held_.empty() || (status.pid && status.child == child_)) return;
    Gone gone{.since = context_.scheduler.now()};
    while (!held_.empty()) gone.ids.push_back(std::move(held_.extract(held_.begin()).key()));
    report(std::move(gone));
    end_eviction();
  }

  void end_eviction() {
    leaving_ = 0;
    awaiting_hook_.clear();
    hooks_.clear();
    restarting_ = false;
    force_at_.reset();
    hooks_late_.cancel();
    force_.cancel();
  }

  supervise::Context& context_;
  supervise::Unit& unit_;
  std::uint64_t child_ = 0;
  std::map<Id, bool> held_;  ///< True once it is leaving.
  std::size_t leaving_ = 0;
  std::deque<Id> awaiting_hook_;
  std::map<Id, std::unique_ptr<supervise::Call>> hooks_;
  bool restarting_ = false;
  std::optional<Instant> force_at_;
  Timer hooks_late_;
  Timer force_;
  Subscription subscription_;
};

}  // namespace

std::unique_ptr<Host> make_shared_host(supervise::Context& context, supervise::Unit& unit) {
  return std::make_unique<SharedHost>(context, unit);
}

}  // namespace pillion::instances
