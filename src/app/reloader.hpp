#pragma once

#include <list>
#include <optional>

#include "app/modes.hpp"
#include "control/supervisor.hpp"
#include "os/worker.hpp"

namespace pillion::app {

/// Reads the configuration again and applies it to the Table. It reads off the loop: one of the files may be
/// a FIFO, or on a mount that hangs. A file that is not valid changes nothing.
class Reloader {
 public:
  using Done = std::function<void(const Result<control::Reloaded>&)>;

  static constexpr Duration read_timeout = 10s;

  Reloader(os::Loop& loop, config::Config& running, supervise::Table& table, routing::ExposedPorts& exposed,
           logs::Hub& logs, ReadConfig read);

  /// `done` is called once, later, for what was read after this call. Reloads take turns.
  void reload(Done done);

 private:
  void begin();
  void finish(const Result<config::Config>& read);
  Result<control::Reloaded> apply(const Result<config::Config>& read);

  os::Loop& loop_;
  config::Config& running_;
  supervise::Table& table_;
  routing::ExposedPorts& exposed_;
  logs::Hub& logs_;
  std::shared_ptr<ReadConfig> read_;  ///< Each thread that is still reading has a share.
  std::list<Done> waiting_;
  std::optional<os::Worker> reader_;
  Timer next_;
  Timer deadline_;
};

}  // namespace pillion::app
