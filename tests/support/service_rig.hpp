#pragma once

#include <doctest/doctest.h>

#include "supervise/service.hpp"
#include "support/fake_launcher.hpp"
#include "support/fake_output.hpp"
#include "support/fake_scheduler.hpp"

namespace pillion::supervise {

/// Real services with pretend children, on a fake clock.
struct Rig {
  /// Makes the service from `spec` at first use, so a test sets `spec` up before.
  Managed& service() {
    if (!made) made = make_service(context, spec, output);
    return *made;
  }

  Result<> start(Origin origin = Origin::pillion) {
    Result<> result = fail("no answer");
    service().start(origin, [&](const Result<>& answer) { result = answer; });
    clock.settle();
    return result;
  }

  void stop(Origin origin = Origin::core) {
    service().stop(origin);
    clock.settle();
  }

  void exit(int code) {
    launcher.last().exit(code);
    clock.settle();
  }

  const Status& status() { return service().status(); }

  test::FakeScheduler clock;
  test::FakeLauncher launcher{clock};
  test::FakeOutput output;
  Context context{clock, launcher};
  config::Process spec{.name = "app"};
  std::unique_ptr<Managed> made;
};

}  // namespace pillion::supervise
