#include "guards/memory_guard.hpp"

#include <algorithm>

namespace pillion::guards {
namespace {

constexpr unsigned longest_pause = 30;  // In samples.

bool is_at_work(const supervise::ReplicaState* replica) { return replica->phase == supervise::Phase::alive; }

double mebibytes(std::uint64_t bytes) { return static_cast<double>(bytes) / (1024 * 1024); }

}  // namespace

MemoryGuard::MemoryGuard(Scheduler& scheduler, Executor& sampler, Measure measure, supervise::Unit& unit)
    : sampler_(sampler),
      measure_(std::move(measure)),
      unit_(unit),
      on_replicas_(unit.replicas_changed.subscribe([this] { follow(); })),
      timer_(scheduler, [this] { sample(); }) {}

void MemoryGuard::follow() {
  if (!timer_.pending() && std::ranges::any_of(unit_.replicas(), is_at_work)) timer_.after(interval);
}

void MemoryGuard::sample() {
  follow();
  if (is_sampling_) return;
  std::vector<Sample> samples;
  auto trees = unit_.trees();
  for (const supervise::ReplicaState* replica : unit_.replicas()) {
    if (is_at_work(replica))
      samples.push_back({replica->key, *replica->pid, std::move(trees[*replica->pid])});
  }
  const auto measure_all = [samples, measure = measure_, limit = unit_.latest_spec().max_memory->bytes] {
    std::vector<Sample> measured = samples;
    for (Sample& one : measured) one.bytes = measure(one.tree, limit);
    return measured;
  };
  sampler_.ask(measure_all, lifetime_.guard(std::bind_front(&MemoryGuard::judge, this)));
  is_sampling_ = true;
}

void MemoryGuard::judge(const std::vector<Sample>& samples) {
  is_sampling_ = false;
  const std::uint64_t limit = unit_.latest_spec().max_memory->bytes;
  auto earlier = std::exchange(above_, {});
  for (const Sample& one : samples) {
    if (one.bytes <= limit || unit_.replica(one.key).pid != one.child) continue;
    Excess& excess = above_[one.child] = earlier[one.child];
    if (++excess.samples < excess.acts_at) continue;
    // The child stays if its replacement fails, and the next try must not follow at once.
    excess.acts_at += std::min(excess.samples, longest_pause);
    unit_.outgrew(one.key, format("it takes {:.1f} MiB, and its max_memory is {:.1f} MiB",
                                  mebibytes(one.bytes), mebibytes(limit)));
  }
}

}  // namespace pillion::guards
