#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/client.hpp"
#include "logs/hub.hpp"
#include "otlp/client.hpp"
#include "pinboard/client.hpp"
#include "routing/exposed_ports.hpp"
#include "supervise/table.hpp"

namespace pillion::control {

/// What a reload did.
struct Reloaded : supervise::Table::Changes {
  std::vector<std::string> need_new_pillion;  ///< Settings that differ, but that no reload can change.
};

/// The parts of a running Pillion that its control socket and its probes see. Use on the loop's thread.
struct Supervisor {
  const config::Config& config;
  supervise::Workload& workload;
  logs::Hub& logs;
  const core::Client* core;  ///< Null when switched off, as is the next.
  pinboard::Client* pinboard;

  const routing::ExposedPorts* exposed = nullptr;
  const otlp::Client* otlp = nullptr;
  std::function<void()> shut_down = [] {};
  /// Calls its argument once.
  std::function<void(std::function<void(const Result<Reloaded>&)>)> reload = [](const auto& done) {
    done(fail("only `pillion up` has a file to reload"));
  };

  std::vector<supervise::Process*> processes() const { return workload.processes(); }
  supervise::Process* find(std::string_view name) const { return workload.find(name); }
  bool shutting_down() const { return workload.is_frozen(); }
};

}  // namespace pillion::control
