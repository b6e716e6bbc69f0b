#pragma once

#include <functional>
#include <memory>
#include <set>

#include "logs/browser.hpp"
#include "logs/store.hpp"

namespace pillion::logs {

/// The Browser of a Store. It walks back through the Logs together to find where the last lines begin,
/// then forward to show them, holding one slice of each Log at a time.
class Merger final : public Browser {
 public:
  /// Fails if a name is unknown.
  static Result<std::unique_ptr<Browser>> open(Scheduler& scheduler, Executor& disk, Store& store,
                                               Query query, std::function<void()> more);
  Merger(Scheduler& scheduler, Executor& disk, Store& store, Query query, std::function<void()> more);

  std::optional<std::string> pull() override;

 private:
  struct Cursor {
    Log* log;
    std::string name;
    LineNumber at;    // Between the lines passed and those to come.
    LineNumber stop;  // Where the walk forward ends.
    Block block{};
    Run rest{};  // What is left of the block.
    Bookmark bookmark{};
    std::uint64_t lost = 0;  // Lines passed over and not yet told of.
    std::string last_time{};
    bool idle = false;  // Neither hungry nor ready: it has no more lines for now.
    Subscription changes{};
    Subscription lingering{};
  };

  /// A cursor and its next line.
  struct Next {
    std::string_view record;
    std::size_t cursor;
  };

  void add_cursors();
  void on_changed(std::size_t index);
  bool feed_cursors();
  void tell_of_loss(Cursor& cursor, std::string_view timestamp);
  void on_loaded(std::size_t index, Result<Loaded> loaded);
  void take_block(std::size_t index, Block block);
  void place(std::size_t index);
  bool comes_after(const Next& left, const Next& right) const;
  void step();
  void show(const Cursor& cursor, std::string_view record);
  void turn_forward();
  bool fill();

  Executor& disk_;
  Store& store_;
  Query query_;
  Direction direction_ = Direction::backward;
  std::uint64_t to_pass_;  // On the walk back.
  std::vector<Cursor> cursors_;
  std::set<const Log*> known_;
  std::vector<std::size_t> hungry_;
  std::vector<Next> ready_;  // A heap.
  std::size_t name_width_ = 0;
  std::string text_;  // For the next pull.
  bool loading_ = false;
  Timer more_;
  Subscription additions_;
  std::shared_ptr<void> alive_ = std::make_shared<char>();
};

}  // namespace pillion::logs
