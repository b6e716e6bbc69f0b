#include "app/sidecar_workload.hpp"

#include <utility>

#include "base/file.hpp"
#include "link/sidecar.hpp"
#include "os/install.hpp"
#include "os/lock.hpp"

namespace pillion::app {
namespace {

/// Containers that are stopped together get their signals within about this long of each other.
constexpr Duration signal_spread = 1s;

class SidecarWorkload final : public Workload {
 public:
  SidecarWorkload(os::Loop& loop, const config::Config& config, Services& services, Fd lock, Fd listener)
      : loop_(loop),
        config_(config),
        services_(services),
        lock_(std::move(lock)),
        listener_(std::move(listener)),
        spread_(loop, [this] { check_stopped(); }) {}

  void begin() override {
    sidecar_.emplace(
        loop_, std::move(listener_), *services_.logs,
        link::Sidecar::Options{
            .drain_timeout = config_.pinboard ? config_.pinboard->drain_timeout : Duration::zero(),
            .ships_lines = config_.core.has_value(),
            .joined = [this](link::RemoteProcess& process) { joined(process); },
            .left = [this](link::RemoteProcess& process) { left(process); },
            .settled = [this](const link::RemoteProcess& process) { return settled(process); }});
  }

  std::vector<supervise::Process*> processes() const override {
    std::vector<supervise::Process*> processes;
    processes.reserve(members_.size());
    for (const auto& [name, member] : members_) processes.push_back(member.process);
    return processes;
  }

  supervise::Process* find(std::string_view name) const override {
    const auto found = members_.find(name);
    return found == members_.end() ? nullptr : found->second.process;
  }

  void freeze() override { spread_.after(signal_spread); }

  void stop_all(std::function<void()> done) override {
    stopped_ = std::move(done);
    check_stopped();
  }

  void kill_all(std::string_view /*reason*/) override {
    out_of_time_ = true;
    check_stopped();
  }

 private:
  struct Member {
    link::RemoteProcess* process;
    Subscription subscription;
  };

  void joined(link::RemoteProcess& process) {
    if (!members_.contains(process.spec().name)) {
      members_[process.spec().name] = {&process, process.changed.subscribe([this] { changed.notify(); })};
      // A shim starts its own `now` command, so the answer does not matter.
      if (services_.core) std::ignore = services_.core->add(process, &process);
    }
    if (services_.pinboard && !process.spec().namespaces.empty()) {
      services_.pinboard->attach(process, process);
      served_ = &process;
    }
    changed.notify();
  }

  void left(const link::RemoteProcess& process) {
    if (served_ == &process) {
      services_.pinboard->detach();
      served_ = nullptr;
    }
    check_stopped();
  }

  bool settled(const link::RemoteProcess& process) const {
    const core::Client* core = services_.core.get();
    return core == nullptr || core->health_of(process).lines_waiting == 0 ||
           !core->health().last_error.empty();
  }

  void check_stopped() {
    const bool waits = sidecar_ && (spread_.pending() ? sidecar_->linked() : sidecar_->leaving()) > 0;
    if (stopped_ && (!waits || out_of_time_)) std::exchange(stopped_, nullptr)();
  }

  os::Loop& loop_;
  const config::Config& config_;
  Services& services_;
  Fd lock_;
  Fd listener_;
  std::optional<link::Sidecar> sidecar_;
  std::map<std::string, Member, std::less<>> members_;
  const link::RemoteProcess* served_ = nullptr;
  std::function<void()> stopped_;
  bool out_of_time_ = false;
  Timer spread_;
};

}  // namespace

Result<std::unique_ptr<Workload>> open_sidecar_workload(os::Loop& loop, const config::Config& config,
                                                        Services& services) {
  std::ignore = make_private_directories(config.link);
  auto lock = os::lock_file(config.link + "/link.lock");
  if (!lock && lock.error().code == EWOULDBLOCK) return fail("another sidecar is using {}", config.link);
  if (!lock) return fail("cannot use the link's directory: {}", lock.error().message);
  if (const auto installed = os::install_self(config.link); !installed)
    return std::unexpected(installed.error());

  // The app may run as any user; who can reach the directory decides who can link.
  auto listener = os::listen_unix(link::socket_in(config.link), 0666);
  if (!listener) return fail("cannot listen for shims: {}", listener.error().message);
  return std::make_unique<SidecarWorkload>(loop, config, services, std::move(*lock), std::move(*listener));
}

}  // namespace pillion::app
