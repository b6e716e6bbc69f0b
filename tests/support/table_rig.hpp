#pragma once

#include "supervise/table.hpp"
#include "support/captured_log.hpp"
#include "support/fake_launcher.hpp"
#include "support/fake_output.hpp"
#include "support/fake_scheduler.hpp"

namespace pillion::supervise {

/// A real Table with pretend children, on a fake clock.
struct TableRig {
  Table::Changes apply(const std::vector<config::Process>& specs) {
    Table::Changes changes = table.apply(specs);
    clock.advance(50ms);
    return changes;
  }

  const Status& status(std::string_view name) const { return table.find(name)->status(); }

  test::CapturedLog log;
  test::FakeScheduler clock;
  test::FakeLauncher launcher{clock};
  test::FakeOutput output;
  Context context{clock, launcher};
  std::vector<std::string> forgotten;
  Table table{context,
              {.output = [this](const config::Process&) -> logs::Output& { return output; },
               .checkpoint = [](const std::string&) { return std::make_shared<state::Checkpoint>(); },
               .forget = [this](const std::string& name) { forgotten.push_back(name); }}};
};

}  // namespace pillion::supervise
