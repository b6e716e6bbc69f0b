#pragma once

#include "supervise/lifecycle.hpp"
#include "supervise/prober.hpp"

namespace pillion::supervise {

/// Adds a line of Pillion's own to a process's output. Trouble that `is_final` is an error, not a warning.
void add_note(const Context& context, logs::Output& output, std::string_view name, Lifecycle::Tone tone,
              const std::string& line, bool is_final);

/// One place for a child in a Unit. It feeds a Lifecycle the events of the child, its probes and its stop
/// hook, and carries out the effects.
///
/// A child is ready once its `ready` probe passes; without one, once its port accepts if it takes requests,
/// and otherwise at once. If it takes requests and has no port, it gets a free one.
class Replica {
 public:
  using Decision = std::function<void(Lifecycle&, Instant now)>;

  /// `changed` says when `state` did, unless by a call of the owner's. It must not destroy the Replica.
  Replica(Context& context, logs::Output& output, std::string name, std::string key, Instance instance,
          std::function<void()> changed);

  const ReplicaState& state() const { return lifecycle_.state(); }

  void spawn(const Lifecycle::Spec& spec, std::uint64_t serial);
  void relabel(std::string label);

  /// Tells the Lifecycle a decision.
  void decide(const Decision& decision);

  void signal(int number) {
    if (child_) child_->signal(number);
  }

  std::vector<os::Pid> tree() { return child_ ? child_->members() : std::vector<os::Pid>(); }

  /// As `add_note`, with its label.
  void tell(Lifecycle::Tone tone, const std::string& text, bool is_final = false);

 private:
  /// For what happens by itself: runs `event` as a decision, and tells the owner if the state has changed.
  void handle(const std::function<void()>& event);
  void carry_out_effects();
  Result<std::unique_ptr<Child>> launch(const config::Process& spec);
  void call_stop_hook();
  void on_notified();
  void adjust_probes();
  std::optional<config::Probe> readiness_probe() const;
  Result<> check_own_port() { return child_->check_port({"localhost", instance_.port}); }
  Result<> check_port_for(const config::Action& action);
  Result<> check_port_for_readiness(const config::Probe& probe);
  const config::Process& spec() const { return lifecycle_.spec(); }
  Instant now() const { return context_.scheduler.now(); }

  Context& context_;
  logs::Output& output_;
  Instance instance_;
  std::string name_;
  std::function<void()> changed_;
  Lifecycle lifecycle_;
  Timer timer_;
  FreePort port_;
  std::unique_ptr<Child> child_;
  bool tree_is_gone_ = false;
  std::unique_ptr<Call> stop_hook_;
  std::unique_ptr<Prober> ready_;
  std::unique_ptr<Prober> live_;
};

}  // namespace pillion::supervise
