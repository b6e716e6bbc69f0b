#include "supervise/start_order.hpp"

#include <utility>

#include "base/log.hpp"

namespace pillion::supervise {

std::string obstacle_of(const Process* process) {
  if (!process) return "not started";
  const Status& status = process->status();
  if (status.awaits_start()) return "not started";
  const bool is_job = process->spec().is_job();
  switch (status.state) {
    case State::failed:
    case State::stopping: return std::string(name_of(status.state));
    case State::running:
      if (is_job) return "not finished";
      return status.all_ready ? "" : "not ready";
    case State::idle:
      if (is_job && status.has_succeeded()) return "";
      return status.run.number == 0 ? "not started" : "stopped";
  }
  std::unreachable();
}

StartOrder::StartOrder(Scheduler& scheduler) : settle_(scheduler, [this] { settle(); }) {}

void StartOrder::set(Unit& unit) {
  const std::string& name = unit.latest_spec().name;
  Node& node = nodes_[name];
  node.unit = &unit;
  unlink(name, node);
  node.after = unit.latest_spec().after;
  for (const std::string& earlier : node.after) nodes_[earlier].dependents.insert(name);
  node.subscription = unit.changed.subscribe([this, name] { touch(name); });
  update_blocker(node);
  touch(name);
}

void StartOrder::remove(const std::string& name) {
  Node& node = nodes_.at(name);
  node.unit = nullptr;
  node.subscription.reset();
  unlink(name, node);
  update_dependents(node);
  erase_if_unused(name);
}

void StartOrder::unlink(const std::string& name, Node& node) {
  for (const std::string& earlier : std::exchange(node.after, {})) {
    nodes_[earlier].dependents.erase(name);
    erase_if_unused(earlier);
  }
}

void StartOrder::erase_if_unused(const std::string& name) {
  if (!nodes_.at(name).unit && nodes_.at(name).dependents.empty()) nodes_.erase(name);
}

void StartOrder::stop_all(std::function<void()> done) {
  stopped_ = std::move(done);
  unfinished_ = nodes_.size();
  for (auto& [name, node] : nodes_) {
    node.dependents_left = node.dependents.size();
    node.rank = node.unit ? node.unit->latest_spec().rank() : config::default_priority;
    if (node.dependents_left == 0) free_ranks_.insert(node.rank);
    touched_.push_back(name);
  }
  settle();
}

void StartOrder::touch(const std::string& name) {
  // At once, so that a start in this same turn is held back; letting one go can wait for `settle`.
  Node& node = nodes_.at(name);
  if (node.obstacle.empty()) update_dependents(node);
  if (node.dependents.empty() && !stopped_) {
    node.obstacle = obstacle_of(node.unit);
    return;
  }
  touched_.push_back(name);
  settle_.soon();
}

void StartOrder::settle() {
  while (!touched_.empty()) {
    for (const std::string& name : std::exchange(touched_, {})) {
      if (!nodes_.contains(name)) continue;
      stopped_ ? continue_stop(name, nodes_.at(name)) : update_dependents(nodes_.at(name));
    }
  }
  if (stopped_ && unfinished_ == 0) std::exchange(stopped_, nullptr)();
}

void StartOrder::update_dependents(Node& node) {
  std::string obstacle = obstacle_of(node.unit);
  if (obstacle == node.obstacle) return;
  node.obstacle = std::move(obstacle);
  for (const std::string& name : node.dependents) update_blocker(nodes_.at(name));
}

void StartOrder::update_blocker(const Node& node) {
  if (!node.unit) return;
  for (const std::string& name : node.after) {
    const std::string& obstacle = nodes_.at(name).obstacle;
    if (obstacle.empty()) continue;
    const std::string blocker = format("waiting for {} ({})", name, obstacle);
    const Status& status = node.unit->status();
    if (obstacle == name_of(State::failed) && status.phase == Phase::waiting && status.detail != blocker) {
      log::warning("{} is {}, until `pillion start {}` succeeds", node.unit->spec().name, blocker, name);
    }
    return node.unit->wait_for(blocker);
  }
  node.unit->wait_for("");
}

void StartOrder::continue_stop(const std::string& name, Node& node) {
  if (node.finished || node.dependents_left > 0) return;
  if (node.rank < *free_ranks_.rbegin()) return void(outranked_[node.rank].insert(name));
  if (node.unit && node.unit->gate() != Gate::closed) node.unit->set_gate(Gate::closed);
  if (node.unit && node.unit->status().run.is_under_way()) return;
  finish_stop(node);
}

void StartOrder::finish_stop(Node& node) {
  node.finished = true;
  --unfinished_;
  free_ranks_.erase(free_ranks_.find(node.rank));
  for (const std::string& name : std::set(node.after.begin(), node.after.end())) {
    Node& earlier = nodes_.at(name);
    if (--earlier.dependents_left == 0) free_ranks_.insert(earlier.rank);
    touched_.push_back(name);
  }
  if (free_ranks_.empty()) return;
  if (const auto next = outranked_.extract(*free_ranks_.rbegin()))
    touched_.insert(touched_.end(), next.mapped().begin(), next.mapped().end());
}

}  // namespace pillion::supervise
