#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "config/config.hpp"

namespace pillion::test {

using RunId = std::int64_t;

/// One order that a process may be following.
struct Order {
  enum class Want { nothing, run, stop };
  enum class By { settings, core, cli };

  Want want = Want::nothing;
  By by = By::settings;
  std::optional<RunId> run{};
  std::uint64_t id = 0;

  bool is_saved_next = false;  ///< It has been taken, so the next save makes it the only one.
  bool may_lapse = false;      ///< The next Pillion may know nothing of it.
  bool may_last = false;       ///< The CLI may only have repeated Core's order.
  /// The next child may be its own, and the process must get one or keep one.
  bool may_spawn = want == Want::run;
  bool must_run = want == Want::run;
  bool had_child = false;
  std::string_view excuse{};  ///< The waiver by which it may have been acked and not kept.
  bool is_spent = false;      ///< Its run has ended by itself.
};

inline bool wants_run(const Order& order) { return order.want == Order::Want::run; }
inline bool wants_stop(const Order& order) { return order.want == Order::Want::stop; }

/// How a Pillion came to its end.
enum class Exit {
  clean,
  killed,
  cut_short,  ///< It was killed, or ran out of time, during its shutdown.
};

/// Every order that a process may rightly be following, oldest first. From outside, an order is in doubt from
/// when it is given until it is acked, answered or saved; then all before it are ruled out.
class Orders {
 public:
  std::uint64_t add(Order order);
  void withdraw(std::uint64_t id);
  /// It has been taken and saved.
  void confirm(std::uint64_t id);
  /// All that Pillion knows has been saved.
  void saved();

  /// A Pillion begins to supervise the process, and takes up what the last one left.
  void take_up(const config::Process& spec, Exit last_exit);
  /// The process is new, so where no order stands its settings count.
  void follow_settings(const config::Process& spec);
  /// The order with this id, and Core's repetitions of it, can spawn no more.
  void spend(std::uint64_t id);
  /// None of them promises a child any longer.
  void release();
  void forget() { orders_ = {{.id = ++last_id_}}; }
  /// Any order that was ever given may be the one that stands.
  void doubt_all();

  bool any(const auto& holds) const { return std::ranges::any_of(orders_, holds); }
  bool all(const auto& holds) const { return std::ranges::all_of(orders_, holds); }
  auto begin() { return orders_.begin(); }
  auto end() { return orders_.end(); }

 private:
  std::vector<Order> orders_{{.id = 1}};  ///< No order has the id 0.
  std::uint64_t last_id_ = 1;
};

}  // namespace pillion::test
