#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/config.hpp"
#include "core/client.hpp"
#include "logs/hub.hpp"
#include "pinboard/client.hpp"
#include "supervise/process.hpp"

namespace pillion::control {

/// What a reload did, by process name.
struct Reloaded {
  std::vector<std::string> added;
  std::vector<std::string> changed;
  std::vector<std::string> removed;
  std::vector<std::string> need_new_pillion;  ///< Settings that differ, but that no reload can change.
};

/// A running Pillion, as its control socket and its probes see it. Call from the loop's thread.
class Supervisor {
 public:
  virtual ~Supervisor() = default;

  virtual const config::Config& config() const = 0;

  /// A reload may remove a process, so keep its name, not its address.
  virtual std::vector<supervise::Process*> processes() const = 0;
  virtual supervise::Process* find(std::string_view name) const = 0;

  // Null when switched off.
  virtual const core::Client* core() const = 0;
  virtual pinboard::Client* pinboard() const = 0;

  virtual logs::Hub& logs() const = 0;
  virtual bool shutting_down() const = 0;

  /// A file that is not valid changes nothing. `done` is called once.
  virtual void reload(std::function<void(const Result<Reloaded>&)> done) = 0;
};

}  // namespace pillion::control
