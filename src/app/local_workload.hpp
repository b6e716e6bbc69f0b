#pragma once

#include <map>
#include <memory>
#include <optional>

#include "app/services.hpp"
#include "app/workload.hpp"
#include "instances/hosted.hpp"
#include "supervise/start_order.hpp"
#include "supervise/system_launcher.hpp"

namespace pillion::app {

/// The processes that this Pillion spawns itself.
class LocalWorkload final : public Workload {
 public:
  /// The names that a reload touched.
  struct Changes {
    std::vector<std::string> added;
    std::vector<std::string> changed;
    std::vector<std::string> removed;
  };

  LocalWorkload(os::Loop& loop, os::Reaper& reaper, os::Inheritance inherited, const config::Config& config,
                Services& services);

  void begin() override;
  std::vector<supervise::Process*> processes() const override;
  supervise::Process* find(std::string_view name) const override;
  void freeze() override;
  void stop_all(std::function<void()> done) override;
  void kill_all(std::string_view reason) override;

  /// Makes these the processes, disturbing only those that differ.
  Changes reload(const std::vector<config::Process>& specs);

  /// For `run` and `shim`, after `begin`.
  instances::Hosted& only() { return members_.begin()->second.hosted; }
  supervise::Context& context() { return context_; }
  supervise::SystemLauncher& launcher() { return launcher_; }

  /// Hears of each change of each process, at once.
  std::function<void(const supervise::Process&)> on_change;

 private:
  /// Takes the name of a process that is leaving.
  struct Successor {
    config::Process spec;
    std::optional<bool> start{};  ///< Unset: as for a new process.
    bool held = false;
  };

  struct Member {
    config::Process spec;  ///< As configured last; a running child may still have an older one.
    std::size_t position = 0;
    instances::Hosted hosted;
    std::unique_ptr<core::MemoKeeper> keeper;
    Subscription subscription;
    std::uint64_t announced_child = 0;
    bool leaving = false;
    bool reported = false;  ///< Core's client has it.
    bool held = false;      ///< It stands in for one that was stopped or done, so a change does not start it.
    std::unique_ptr<Successor> successor;
  };

  Member& add(const config::Process& spec);
  /// True if it is to start, by its settings and its history with Core.
  bool introduce(Member& member);
  bool rests(const Member& member) const;
  void update(Member& member, const config::Process& spec);
  void retire(Member& member);
  void remove_retired();
  void observe(Member& member);
  logs::Output& output_for(const config::Process& spec);

  const config::Config& config_;
  Services& services_;
  supervise::SystemLauncher launcher_;
  supervise::Context context_;
  std::map<std::string, Member, std::less<>> members_;
  supervise::StartOrder order_;
  const Member* served_ = nullptr;  ///< The one that Pinboard's client has.
  std::size_t members_added_ = 0;
  bool frozen_ = false;
  Timer sweep_;
};

}  // namespace pillion::app
