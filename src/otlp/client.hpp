#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/complaint.hpp"
#include "base/lifetime.hpp"
#include "base/scheduler.hpp"
#include "otlp/reply.hpp"
#include "otlp/source.hpp"

namespace pillion::otlp {

struct Health {
  std::string last_error{};  ///< Of the latest request. Empty if it was accepted, or there has been none.
  std::uint64_t failures = 0;
  std::uint64_t lines_sent = 0;
  std::uint64_t lines_dropped = 0;
};

/// Sends the lines of processes to an OTLP receiver, at least once, with one request at a time. Call from the
/// loop's thread. Each `done` is called once, later.
class Client {
 public:
  /// How long a line waits for others, unless many are waiting.
  static constexpr Duration gather_time = 500ms;
  /// How long `finish` waits for a receiver that takes nothing.
  static constexpr Duration patience = 5s;

  struct Options {
    config::Otlp config{};
    std::unique_ptr<http::Transport> transport{};
    std::function<config::Headers()> headers = [] { return config::Headers(); };
    /// Calls back once every line so far is in the journal. Empty without one. A line that is sent only after
    /// that never shares its number with another, even after a kill.
    std::function<void(std::function<void()>)> flush_journal{};
    std::string boot{};  ///< Changes each time the machine starts. Empty without a journal.
  };

  Client(Scheduler& scheduler, Options options);

  /// Sends this process's lines from now on, or calls off its removal. It must outlive the client or its
  /// removal.
  void add(supervise::Process& process, Source::Beginning beginning);
  /// For a process that is over for good: lets go of it once its lines are sent. `done` may destroy it.
  void remove(const supervise::Process& process, std::function<void()> done);

  /// For a shutdown: sends what is left at once, for as long as the receiver takes it.
  void finish(std::function<void()> done);
  /// Warns of the lines that are left.
  void say_unsent() const;

  const Health& health() const { return health_; }
  std::uint64_t waiting() const;
  std::uint64_t waiting_of(const supervise::Process& process) const {
    return entries_.at(process.spec().name).source.waiting();
  }

 private:
  struct Entry {
    Source source;
    Subscription on_lines{};
    bool is_queued = false;
    std::function<void()> removed{};
  };

  /// The request under way.
  struct Batch {
    std::vector<Entry*> entries{};
    Source::Staged total{};
    std::string body{};
    bool is_full = false;
  };

  void enqueue(Entry& entry);
  void plan(bool is_urgent);
  void stage();
  void fill(Batch& batch);
  void send();
  void on_reply(const Reply& reply);
  void back_off(const Reply& reply);
  void count(const Reply& reply);
  void end_batch(bool is_over);
  void review();

  Scheduler& scheduler_;
  Options options_;
  std::map<std::string, Entry> entries_;
  std::list<Entry*> queue_;  ///< Those that have lines waiting, in turn.
  std::optional<Batch> batch_;
  std::uint64_t most_records_;
  unsigned successes_ = 0;  ///< Since `most_records_` changed.
  unsigned failures_in_a_row_ = 0;
  Instant due_{};
  Instant backs_off_until_{};
  Instant asked_to_wait_until_{};
  bool is_flushing_ = false;
  std::size_t removals_ = 0;
  Health health_;
  Complaint outage_;
  Complaint loss_;
  std::function<void()> finished_;
  Timer stage_;
  Timer send_;
  Timer review_;
  Timer give_up_;
  Lifetime lifetime_;
};

}  // namespace pillion::otlp
