#pragma once

#include <list>

#include "instances/tenants.hpp"

namespace pillion::instances {

/// A `per-id` process as its owner sees it: one process that is ready as soon as it runs, has no pid, and
/// has stopped when all its children have.
class Pool final : public supervise::Managed {
 public:
  Pool(supervise::Context& context, config::Process spec, logs::Output& output);

  Host& host() { return tenants_; }

  const config::Process& spec() const override { return spec_; }
  const supervise::Status& status() const override { return published_; }
  logs::Lines& lines() override { return output_.lines(); }

  void start(supervise::Origin origin, Started started) override;
  void stop(supervise::Origin origin) override;
  void restart(std::string_view reason) override;
  void signal(int number) override { tenants_.signal_all(number); }
  void drained() override;
  void wait_for(std::string blocker) override;
  void reconfigure(config::Process spec) override { spec_ = std::move(spec); }
  void freeze() override { frozen_ = true; }
  void kill(std::string_view reason) override;

 private:
  /// Applies one change at a time and publishes it, however observers call back in.
  void handle(std::function<void()> change);
  void publish();

  Result<> begin_run(supervise::Origin origin);
  void serve_unless_blocked();
  void wind_down();
  void terminate();
  void follow_burial(const supervise::Status& child);
  void finish_if_empty();
  void enter(supervise::Phase phase);

  supervise::Context& context_;
  config::Process spec_;
  logs::Output& output_;
  supervise::Status status_;
  supervise::Status published_;
  std::string blocker_;
  bool frozen_ = false;
  bool spawned_ = false;  ///< A child of this run was spawned, and has ended.
  std::list<std::function<void()>> changes_;
  Timer drain_timeout_;
  Tenants tenants_;
};

}  // namespace pillion::instances
