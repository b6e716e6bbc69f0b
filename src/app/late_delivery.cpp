#include "app/late_delivery.hpp"

#include "supervise/system_launcher.hpp"

namespace pillion::app {
namespace {

/// A second Pillion within this one, which has the state directory and Core, and runs nothing.
class LateDelivery {
 public:
  explicit LateDelivery(App& app)
      : app_(app), config_(*app.services.claims.overlap), retry_(app.loop, [this] { try_to_begin(); }) {
    config_.console = config::Console::off;
    config_.state_dir_is_default = false;
    config_.socket.clear();
    config_.pinboard.reset();
  }

  void begin(Shutdown::Done done) {
    done_ = std::move(done);
    try_to_begin();
  }

 private:
  void try_to_begin() {
    // The other Pillion may have looked for records just before this one ended, and be about to exit.
    constexpr unsigned most_tries = 10;
    if (services_.emplace().open(app_.loop, config_, {})) return deliver();
    ++tries_ < most_tries ? retry_.after(20ms) : done_();
  }

  void deliver() {
    Services& services = *services_;
    config::Process spec = config_.processes.front();
    spec.start = config::Start::on_command;
    context_.emplace(app_.loop,
                     launcher_.emplace(app_.loop, app_.reaper, supervise::SystemLauncher::Options{}));
    context_->wraps_command = true;
    table_.emplace(*context_, services.storage([&services](const config::Process& of) -> logs::Output& {
      return services.logs->output(of.name, of.capture);
    }));
    services.report(*table_);
    table_->apply({spec}, true);
    overlaps_.emplace(*services.disk, services.logs->store(), *services.core, config_.state_dir, spec.name,
                      app_.config.state_dir);
    Steps steps = steps_to_stop(*table_, services.core.get(), &*overlaps_);
    services.add_last_steps(steps);
    shutdown_.emplace(app_.loop, *table_, config_.shutdown_timeout, std::move(steps), done_);
    shutdown_->begin(Shutdown::Cause::own_end);
  }

  App& app_;
  config::Config config_;
  Shutdown::Done done_;
  unsigned tries_ = 0;
  Timer retry_;
  std::optional<Services> services_;
  std::optional<supervise::SystemLauncher> launcher_;
  std::optional<supervise::Context> context_;
  std::optional<supervise::Table> table_;
  std::optional<Overlaps> overlaps_;
  std::optional<Shutdown> shutdown_;
};

}  // namespace

Shutdown::Step late_delivery_step(App& app) {
  const auto start = [delivery = std::make_shared<LateDelivery>(app)](const Shutdown& shutdown,
                                                                      const Shutdown::Done& done) {
    shutdown.was_requested() ? done() : delivery->begin(done);
  };
  // What it leaves undone is kept as after a crash, for the next run.
  return {.start = start, .limit_on_request = 0s, .ends_on_force = true};
}

}  // namespace pillion::app
