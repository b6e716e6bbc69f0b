#pragma once

#include <deque>

#include "link/channel.hpp"
#include "link/disk_copy.hpp"
#include "link/messages.hpp"
#include "logs/log.hpp"
#include "logs/store.hpp"
#include "supervise/process.hpp"

namespace pillion::link {

/// In the sidecar: the process of whichever shim has this name, with its Host. It outlasts its shims, so that
/// Core hears of a container that vanished, and the next shim of the last order. Call from the loop's thread.
class RemoteProcess final : public supervise::Process, public instances::Host {
 public:
  /// A shim that takes longer than this over an order is cut off.
  static constexpr Duration answer_timeout = 10s;

  RemoteProcess(Scheduler& scheduler, logs::Store& store, const Hello& first,
                std::shared_ptr<state::Checkpoint> file);

  /// If neither this nor the shim knows of an earlier one, takes up what the disk has, and says whether it
  /// did.
  bool recall(const Hello& hello);
  /// Call after `recall`, once the Readers are there.
  void tell_of_unclean_end();

  /// Welcomes a shim, with the numbers filled in. The channel must last until `detach`.
  void attach(Channel& channel, const Hello& hello, Welcome welcome);
  /// A run that was not over is failed from now on.
  void detach(std::string_view reason);
  bool is_attached() const { return channel_ != nullptr; }
  bool is_leaving() const { return is_leaving_; }
  /// Until this is called, every line is kept for the Readers that are still to be opened.
  void leave_lines_to_readers() { lines_.holder.reset(); }
  /// Call after a shim's first status, once Core's client has seen it: a job's end must not reach the disk
  /// ahead of its ack.
  void save_intent();
  void bid_farewell() { send(Farewell{}); }
  void freeze() { is_frozen_ = true; }

  // From the shim. Each is false if it makes no sense.
  bool on_lines(std::string_view payload);
  bool on_update(const Update& update);
  void on_report(const instances::Report& report);
  void on_leaving();

  const config::Process& spec() const override { return spec_; }
  const supervise::Status& status() const override { return status_; }
  std::vector<const supervise::ReplicaStatus*> copies() const override;
  const supervise::ScheduleStatus* schedule() const override { return schedule_ ? &*schedule_ : nullptr; }
  logs::Lines& lines() override { return lines_; }
  state::Checkpoint& checkpoint() override { return checkpoint_; }
  Result<> may_start() const override;
  void order(supervise::Want want, supervise::Origin by) override;
  bool is_out_of_reach() const override { return is_silent_; }
  void restart(std::string_view reason, unsigned copy) override { ask(Restart{std::string(reason), copy}); }
  void signal(int number, unsigned copy) override { send(Signal{number, copy}); }
  void set_stopped(unsigned copy, bool is_stopped) override { send(SetStopped{copy, is_stopped}); }
  void scale(unsigned count) override { send(Scale{count}); }
  void drained(supervise::Proxy /*proxy*/, std::uint64_t serial) override { send(Drained{serial}); }

  void order(instances::Order order) override { send(std::move(order)); }
  void listen(std::function<void(const instances::Report&)> listener) override {
    listener_ = std::move(listener);
  }

 private:
  /// The sidecar's copy of the lines. While a shim is attached, only the shim numbers new ones. The shim
  /// keeps its own copy until every Reader here has released it.
  class Mirror final : public logs::Lines {
   public:
    Mirror(RemoteProcess& owner, logs::Log& copy);

    logs::LineNumber end() const override { return copy_.end(); }
    std::unique_ptr<logs::Reader> open_reader() override;
    void skip_to(logs::LineNumber number) override;
    void note(logs::Source source, std::string_view text) override;

    logs::LineNumber released() const;

    std::unique_ptr<logs::Reader> holder;

   private:
    class Relay;

    RemoteProcess& owner_;
    logs::Log& copy_;
    std::vector<const Relay*> relays_;
    Subscription subscription_;
  };

  /// What the shim has been sent and must answer.
  enum class Question { order, restart, keep };

  bool import(std::string_view payload);
  supervise::Status translate(supervise::Status status) const;
  void show_stop();
  void take_checkpoint(state::Sections sections);
  void keep(const std::string& section, const std::string& text, state::Checkpoint::When when);
  void ask(SidecarMessage question);
  void take_answers(std::size_t count);
  void send(SidecarMessage message);

  Scheduler& scheduler_;
  logs::Store& store_;
  config::Process spec_;
  supervise::Status status_;
  std::vector<supervise::ReplicaStatus> copies_;
  std::optional<supervise::ScheduleStatus> schedule_;
  Mirror lines_;
  state::Checkpoint checkpoint_;
  DiskCopy disk_;
  supervise::SavedIntent saved_;
  std::function<void(const instances::Report&)> listener_;
  bool is_frozen_ = false;
  bool has_had_status_ = false;

  // Of one shim.
  std::string shim_id_;
  Offsets offsets_;
  logs::LineNumber next_line_ = 0;  ///< In the shim's numbers.
  bool is_leaving_ = false;
  bool is_silent_ = false;
  bool owes_stop_ = false;  ///< It may not have heard the latest order, which is to stop.

  // Of one connection.
  Channel* channel_ = nullptr;
  /// Lines wait here for the first status, which says what run they belong to.
  std::optional<std::vector<std::string>> backlog_;
  std::size_t backlog_bytes_ = 0;
  std::deque<Question> unanswered_;
  std::uint64_t answered_ = 0;
  Timer overdue_;
};

}  // namespace pillion::link
