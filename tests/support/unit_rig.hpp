#pragma once

#include <doctest/doctest.h>

#include "supervise/unit.hpp"
#include "support/fake_launcher.hpp"
#include "support/fake_output.hpp"
#include "support/fake_scheduler.hpp"

namespace pillion::supervise {

/// A real Unit with pretend children, on a fake clock.
struct Rig {
  /// Makes the Unit from `spec` at first use, so a test sets `spec` up before.
  Unit& unit() {
    if (made) return *made;
    made.emplace(context, spec, output);
    made->set_gate(Gate::open);
    return *made;
  }

  /// Fails unless a run has begun or was under way.
  Result<> start(Origin origin = Origin::pillion) {
    if (Result<> allowed = unit().may_start(); !allowed) return allowed;
    unit().order(Want::run, origin);
    const Status answer = status();
    clock.settle();
    if (answer.awaits_start()) return fail("not yet");
    return answer.failed_to_spawn() ? fail("{}", answer.detail) : Result<>();
  }

  void stop(Origin origin = Origin::core) {
    unit().order(Want::stop, origin);
    clock.settle();
  }

  void exit(int code) {
    launcher.last().exit(code);
    clock.settle();
  }

  const Status& status() { return unit().status(); }

  test::FakeScheduler clock;
  test::FakeLauncher launcher{clock};
  test::FakeOutput output;
  Context context{clock, launcher};
  config::Process spec{.name = "app"};
  std::optional<Unit> made;
};

}  // namespace pillion::supervise
