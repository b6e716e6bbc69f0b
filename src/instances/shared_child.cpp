#include "instances/shared_child.hpp"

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

}  // namespace

SharedChild::SharedChild(supervise::Context& context, supervise::Unit& unit,
                         const supervise::ReplicaState& replica,
                         std::function<void(const Id&, Instant)> dropped)
    : context_(context),
      unit_(unit),
      key_(replica.key),
      copy_(replica.copy),
      serial_(replica.serial),
      port_(replica.port),
      spec_(replica.spec),
      dropped_(std::move(dropped)),
      hooks_late_(context.scheduler, [this] { replace("its evict hook is too slow"); }),
      force_(context.scheduler, [this] {
        if (is_gone()) return;
        replace("it holds ids that must be evicted");
        unit_.kill(key_, "it still holds ids that must be evicted");
      }) {}

bool SharedChild::is_gone() const {
  const supervise::ReplicaState& replica = unit_.replica(key_);
  return !replica.pid || replica.serial != serial_;
}

void SharedChild::mark(const Id& id) {
  if (std::exchange(ids_.at(id), true)) return;
  ++leaving_;
  awaiting_hook_.push_back(id);
}

void SharedChild::evict(Instant force_at) {
  if (!force_at_ || force_at < *force_at_) {
    const Instant now = context_.scheduler.now();
    force_at_ = force_at;
    hooks_late_.at(now + ((force_at - now) / 2));
    force_.at(force_at);
  }
  call_hooks();
}

void SharedChild::call_hooks() {
  if (is_being_replaced_ || !spec_->evict) return replace("it holds ids that must be evicted");
  while (!awaiting_hook_.empty() && hooks_.size() < hooks_at_once) {
    if (!awaiting_hook_.front().listed()) return replace("it holds too many ids to evict them one by one");
    call_hook(awaiting_hook_.front());
    awaiting_hook_.pop_front();
  }
}

void SharedChild::call_hook(const Id& id) {
  const Instant now = context_.scheduler.now();
  hooks_[id] = context_.launcher.call(
      hook_for(id, *spec_->evict), *spec_, {.env = variables_for(id), .port = port_, .copy = copy_},
      std::max<Duration>(*force_at_ - now, 1ms), [this, id, now](const Result<>& result) {
        if (!result) return replace(format("its evict hook failed ({})", result.error().message));
        const auto finished = hooks_.extract(id);
        drop(finished.key(), now);
        call_hooks();
      });
}

void SharedChild::replace(std::string_view reason) {
  hooks_late_.cancel();
  awaiting_hook_.clear();
  hooks_.clear();
  if (is_gone()) return;
  if (!is_being_replaced_) {
    is_being_replaced_ = true;
    if (unit_.status().state == supervise::State::running)
      log::warning("{}: restarting, because {}", unit_.name_of_copy(copy_), reason);
    unit_.replace(key_, reason);
  }
  // With every id leaving no request is left to wait for, and there may be nobody else to say so.
  if (leaving_ == ids_.size()) unit_.drained(supervise::Proxy::pinboard, serial_);
}

void SharedChild::drop(const Id& id, Instant since) {
  ids_.erase(id);
  dropped_(id, since);
  if (--leaving_ > 0) return;
  force_at_.reset();
  hooks_late_.cancel();
  force_.cancel();
}

}  // namespace pillion::instances
