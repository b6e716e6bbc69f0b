#include "simulation/core/watch.hpp"

namespace pillion::test {

std::uint64_t Watch::ordered(Verb verb) {
  unnamed_.reset();
  const auto want = verb == Verb::stop ? Order::Want::stop : Order::Want::run;
  const auto is_cores = [want](const Order& order) {
    return order.want == want && (order.by == Order::By::core || order.may_last);
  };
  const auto is_surely_cores = [want](const Order& order) {
    return order.want == want && order.by == Order::By::core;
  };
  // A sidecar's idea of the child may be out of date.
  const bool joins_run = is_at_work() && !is_pod();

  if (verb == Verb::stop) overrule_starts();
  if (verb == Verb::restart) restart_ordered();
  if (verb == Verb::restart && joins_run) return 0;
  // An order that only repeats Core's is still Core's.
  if ((verb == Verb::stop || joins_run) && orders_.all(is_surely_cores)) return 0;

  Order order{.want = want, .by = Order::By::cli, .may_last = orders_.any(is_cores)};
  // An order goes with a process that is being removed, or with the last shim if the next is yet unheard of.
  const bool may_be_forgotten = !spec_ || (is_shim_new_ && is_cut_off_);
  order.is_saved_next =
      !may_be_forgotten && (verb == Verb::stop || (verb == Verb::start && !is_shutting_down_));
  order.may_spawn = order.may_spawn && !joins_run;
  order.must_run = order.must_run && verb != Verb::restart && !(is_job() && is_at_work());
  order.may_lapse = has_jobs_child() && verb != Verb::stop;
  order.had_child = want == Order::Want::run && is_at_work();
  if (want == Order::Want::run) may_have_waited(!is_shutting_down_);
  return orders_.add(order);
}

void Watch::restart_ordered() {
  if (child_ || is_pod()) run_may_go_on_ = true;
  if (!is_pod()) return;
  is_restart_on_link_ = true;
  orders_.release();  // The run may end before the restart arrives.
}

void Watch::answered(std::uint64_t order, bool was_refused) {
  if (was_refused) return orders_.withdraw(order);
  const bool is_taken =
      orders_.any([order](const Order& one) { return one.id == order && one.is_saved_next; });
  if (is_taken) orders_.confirm(order);
}

}  // namespace pillion::test
