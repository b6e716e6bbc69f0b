#pragma once

#include "supervise/start_order.hpp"

namespace pillion::supervise {

/// The processes that this Pillion spawns itself: a Unit for each name in its settings. A reload changes
/// their settings and intents, and nothing else. Call from the loop's thread.
class Table final : public Workload {
 public:
  /// Where each name's lines and checkpoint are, from its Unit's making until `forget`.
  struct Storage {
    std::function<logs::Output&(const config::Process&)> output;  ///< Asked again after each change.
    std::function<std::shared_ptr<state::Checkpoint>(const std::string& name)> checkpoint;
    std::function<void(const std::string& name)> forget;
  };

  /// The names that a reload touched.
  struct Changes {
    std::vector<std::string> added{};
    std::vector<std::string> changed{};
    std::vector<std::string> removed{};
  };

  Table(Context& context, Storage storage);

  /// Makes these the processes, disturbing only those that differ. With `held`, the caller opens the gates
  /// of new ones.
  Changes apply(const std::vector<config::Process>& specs, bool held = false);

  /// Adds a process that was removed under an earlier Pillion, so that `on_removed` can finish with it.
  void add_removed(const config::Process& spec);

  bool wraps_command() const { return context_.wraps_command; }

  /// In the order in which they were added.
  std::vector<Unit*> units() const;

  std::vector<Process*> processes() const override;
  Unit* find(std::string_view name) const override;
  bool is_being_removed(std::string_view name) const override;
  bool awaits_restart(std::string_view name) const override { return restarts_.contains(name); }
  void exit_by(std::optional<Instant> deadline) override;
  void freeze() override;
  bool is_frozen() const override { return is_frozen_; }
  void stop_all(std::function<void()> done) override { order_.stop_all(std::move(done)); }
  void kill_all(std::string_view reason) override;

  /// By name: what a Unit is scaled to when it is made.
  std::map<std::string, unsigned> first_counts;

  // Each hook has one holder. `on_removed` must keep the Unit for as long as any Reader has its lines.
  /// A Unit is new, or has been put back. Its intent is written, but no run has begun.
  std::function<void(Unit&)> on_added = [](Unit&) {};
  std::function<void(Unit&)> on_change = [](Unit&) {};
  std::function<void(Unit&)> on_run_end = [](Unit&) {};
  /// A Unit that was removed has stopped. It lasts, unlisted, until `release` or until it is put back.
  std::function<void(Unit&, const std::function<void()>& release)> on_removed =
      [](Unit&, const auto& release) { release(); };

 private:
  enum class Stage { listed, being_removed, removed };
  struct Entry {
    std::unique_ptr<Unit> unit;
    Subscription subscription;
    std::size_t position = 0;
    std::uint64_t announced_child = 0;
    std::uint64_t ended_run = 0;
    Stage stage = Stage::removed;
  };

  Entry& entry_for(const config::Process& spec);
  void follow(Entry& entry);
  void announce_children(Entry& entry) const;
  void add(const config::Process& spec);
  void update(Unit& unit, const config::Process& spec);
  void remove(Entry& entry);
  void finish_removal(const std::string& name);
  void sweep();
  void close_gates();
  void restart_changed();
  void open_gates();

  Context& context_;
  Storage storage_;
  std::map<std::string, Entry, std::less<>> entries_;
  StartOrder order_;
  std::set<std::string, std::less<>> being_removed_;
  std::vector<std::string> held_;  ///< New ones whose gates are still to be opened, in order.
  /// Changed ones that are still to be restarted, each with the names that it waits for.
  std::map<std::string, std::vector<std::string>, std::less<>> restarts_;
  std::size_t added_ = 0;
  bool is_frozen_ = false;
  Timer sweep_;
};

}  // namespace pillion::supervise
