#pragma once

#include <map>

#include "guards/guards.hpp"
#include "support/fake_disk.hpp"
#include "support/table_rig.hpp"

namespace pillion::guards {

/// A real Table with its Guards.
struct GuardsRig : supervise::TableRig {
  GuardsRig() {
    table.on_change = [this](supervise::Unit& unit) { guards.follow(unit); };
  }

  test::FakeDisk sampler{clock};
  std::map<os::Pid, std::uint64_t> memory;
  unsigned samples = 0;
  Guards guards{context, table, {sampler, [this](const std::vector<os::Pid>& tree, std::uint64_t) {
                                   ++samples;
                                   return memory[tree.at(0)];
                                 }}};
};

}  // namespace pillion::guards
