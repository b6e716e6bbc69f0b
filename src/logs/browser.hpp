#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/lifetime.hpp"
#include "base/observers.hpp"
#include "base/result.hpp"
#include "base/scheduler.hpp"
#include "logs/choice.hpp"
#include "logs/query.hpp"

/// What `pillion logs` shows: lines such as "2027-01-02T09:10:55.123456Z web | message", merged by time.
namespace pillion::logs {

class Log;
class Store;

/// Walks back through the Logs together to find where the last lines begin, then forward to show them.
/// Call from the loop's thread, while the Store lasts. It may be destroyed after the Store.
class Browser {
 public:
  /// `more` is called on a later turn when an empty pull is worth repeating, and may destroy the Browser.
  /// Fails if a name is unknown, or the pattern is bad.
  static Result<std::unique_ptr<Browser>> open(Store& store, Query query, std::function<void()> more);
  Browser(Store& store, Query query, Choice choice, std::shared_ptr<const Filter> filter,
          std::function<void()> more);
  ~Browser();

  /// The next whole lines, never blocking, as http::Call::Source wants them: nothing when all is shown,
  /// and empty when there are none yet.
  std::optional<std::string> pull();

 private:
  struct Feed;

  /// A Feed and its next line.
  struct Next {
    std::string_view record;
    Feed* feed;
  };

  void add_feed(Log& log);
  void follow_new_logs();
  void close(const Feed& feed);
  void on_changed(Feed& feed);
  bool fill();
  bool refill_feeds();
  bool refill(Feed& feed);
  bool pass_over_segments(Feed& feed);
  void find_levels(Feed& feed) const;
  void queue(Feed& feed);
  bool comes_after(const Next& left, const Next& right) const;
  void step();
  void show_loss(Feed& feed, std::string_view timestamp);
  void show(const Feed& feed, const Record& record, Level level);
  void turn_forward();

  Store& store_;
  Query query_;
  Choice choice_;
  std::shared_ptr<const Filter> filter_;  // Null if there is no condition.
  bool is_searching_ = false;             // The disk's thread is, for one Feed at a time.
  bool forward_ = false;
  std::uint64_t to_pass_;  // On the walk back.
  std::vector<std::unique_ptr<Feed>> feeds_;
  std::size_t feeds_added_ = 0;
  // A Feed is in one of these, unless it is idle.
  std::vector<Feed*> to_refill_;
  std::vector<Next> ready_;  // A heap.
  std::size_t name_width_ = 0;
  std::string text_;  // For the next pull.
  Timer more_;
  Subscription additions_;
  Lifetime lifetime_;
};

/// Writes the lines in a journal to `fd`, blocking, and changes no file. It needs no running Pillion, and
/// does not follow. Fails if the journal cannot be read, has no process of a given name, or `fd` fails.
Result<> print_journal(const std::string& journal_dir, Query query, int fd);

}  // namespace pillion::logs
