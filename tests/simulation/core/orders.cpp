#include "simulation/core/orders.hpp"

namespace pillion::test {
namespace {

Order order_of_settings(const config::Process& spec, std::uint64_t id) {
  return {.want = spec.start == config::Start::now ? Order::Want::run : Order::Want::nothing, .id = id};
}

}  // namespace

std::uint64_t Orders::add(Order order) {
  order.id = ++last_id_;
  orders_.push_back(order);
  return order.id;
}

void Orders::withdraw(std::uint64_t id) {
  std::erase_if(orders_, [id](const Order& order) { return order.id == id; });
}

void Orders::confirm(std::uint64_t id) {
  std::erase_if(orders_, [id](const Order& order) { return order.id < id; });
}

void Orders::saved() {
  std::uint64_t latest = 0;
  for (Order& order : orders_) {
    if (order.is_saved_next) latest = order.id;
    if (order.is_spent && !order.may_spawn) order = {.id = order.id};
  }
  confirm(latest);
}

void Orders::take_up(const config::Process& spec, Exit last_exit) {
  std::vector<Order> next;
  for (const Order& order : orders_) {
    const bool is_run = order.want == Order::Want::run;
    const bool is_cli = order.by == Order::By::cli;
    const bool is_jobs_start = is_run && spec.is_job();
    const bool has_lapsed = is_cli && last_exit == Exit::clean && !order.may_last;
    const bool can_stand = order.by != Order::By::settings && !is_jobs_start && !has_lapsed;
    const bool can_lapse =
        !can_stand || order.may_lapse || (is_run && !order.must_run) || (is_cli && last_exit != Exit::killed);
    if (can_lapse) next.push_back(order_of_settings(spec, order.id));
    if (can_stand) {
      next.push_back({.want = order.want,
                      .by = order.by,
                      .run = order.run,
                      .id = order.id,
                      .may_last = order.may_last,
                      .had_child = is_run});
    }
  }
  orders_ = std::move(next);
}

void Orders::follow_settings(const config::Process& spec) {
  for (Order& order : orders_) {
    if (order.want != Order::Want::nothing) continue;
    const bool is_saved_next = order.is_saved_next;
    order = order_of_settings(spec, order.id);
    order.is_saved_next = is_saved_next;
  }
}

void Orders::spend(std::uint64_t id) {
  std::optional<RunId> run;
  for (Order& order : orders_) {
    if (order.id == id && order.run) run = order.run;
    if (order.id == id || (run && order.run == run)) order.may_spawn = false;
  }
}

void Orders::release() {
  for (Order& order : orders_) order.must_run = false;
}

void Orders::doubt_all() {
  add({});
  for (const auto want : {Order::Want::run, Order::Want::stop})
    add({.want = want, .by = Order::By::cli, .may_last = true});
}

}  // namespace pillion::test
