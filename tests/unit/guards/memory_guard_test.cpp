#include <doctest/doctest.h>

#include "support/guards_rig.hpp"

namespace pillion::guards {
namespace {

constexpr std::uint64_t limit = std::uint64_t{100} << 20U;

struct MemoryRig : GuardsRig {
  config::Process spec{.name = "web", .max_memory = config::Size{limit}};
};

TEST_CASE_FIXTURE(MemoryRig, "three samples in a row replace that copy and no other") {
  spec.replicas = 2;
  apply({spec});
  const os::Pid second = launcher.last().pid;
  for (const std::uint64_t size : {2 * limit, 2 * limit, limit, 2 * limit, 2 * limit, 2 * limit}) {
    CHECK(launcher.children.size() == 2);
    memory[second] = size;
    clock.advance(1s);
  }
  CHECK((launcher.children.size() == 3 && launcher.last().instance.copy == 2 && launcher.children[0]->alive));
  CHECK(output.count("[2] it takes 200.0 MiB, and its max_memory is 100.0 MiB; replacing it") == 1);
}

TEST_CASE_FIXTURE(MemoryRig, "a program that never fits is backed off, and a job is not begun again") {
  launcher.on_launch = [this](const test::FakeChild& child) { memory[child.pid] = 2 * limit; };
  SUBCASE("a server") {
    apply({spec});
    clock.advance(10min);
    CHECK((launcher.children.size() > 10 && launcher.children.size() < 45));
  }
  SUBCASE("a job") {
    spec.type = config::ProcessType::progressive;
    apply({spec});
    clock.advance(10min);
    CHECK((launcher.children.size() == 1 && status("web").state == supervise::State::failed && clock.idle()));
  }
}

TEST_CASE_FIXTURE(MemoryRig,
                  "a replacement that outgrows it before it is ready fails, and is not tried at once") {
  launcher.on_launch = [this](const test::FakeChild& child) { memory[child.pid] = 2 * limit; };
  spec.replace = config::Replace::start_first;
  spec.ready = config::Probe{};
  apply({spec});
  launcher.last().notify_ready();
  clock.advance(10min);
  CHECK((launcher.children.size() > 15 && launcher.children.size() < 30 && launcher.children[0]->alive));
  CHECK(output.count("stopping it") > 15);
}

TEST_CASE_FIXTURE(MemoryRig, "without a limit nothing is sampled, and no timer is set") {
  spec.max_memory.reset();
  apply({spec});
  clock.advance(1min);
  CHECK((samples == 0 && clock.idle() && !output.last_lines));
}

}  // namespace
}  // namespace pillion::guards
