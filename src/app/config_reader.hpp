#pragma once

#include <list>

#include "app/run.hpp"
#include "os/worker.hpp"

namespace pillion::app {

/// Reads the configuration again, off the loop: one of its files may be a FIFO, or on a mount that hangs.
class ConfigReader {
 public:
  using Done = std::function<void(Result<config::Config>)>;

  static constexpr Duration patience = 10s;

  ConfigReader(os::Loop& loop, Reload read);

  /// `done` is called once, later, with what was read after this call. Reads take turns.
  void read(Done done);

 private:
  void begin();
  void finish(Result<config::Config> result);

  os::Loop& loop_;
  std::shared_ptr<Reload> read_;  ///< Each thread that is still reading has a share.
  std::list<Done> waiting_;
  std::optional<os::Worker> reader_;
  Timer next_;
  Timer deadline_;
};

}  // namespace pillion::app
