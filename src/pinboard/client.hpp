#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/result.hpp"
#include "config/config.hpp"
#include "instances/host.hpp"
#include "os/loop.hpp"
#include "pinboard/health.hpp"
#include "supervise/process.hpp"

namespace pillion::pinboard {

/// All of Pinboard for one Pillion: the advertised port, the lease and the ids. It follows its process by
/// itself, and ends each `draining` phase as soon as it can. Keep it until the process's tree is gone;
/// destroying it goes silent and closes every connection. Call from the loop's thread.
class Client {
 public:
  struct Options {
    config::Pinboard settings{};
    std::string ca_file{};
    std::string client_id{};  ///< The configured one, or else the one kept or made up.
    /// Hears the proxy secret and each value of the token, so that they can be hidden in logs.
    std::function<void(const std::string&)> learn_secret{};
  };

  /// Fails if the port cannot be listened on, never because Pinboard is out of reach.
  static Result<std::unique_ptr<Client>> open(os::Loop& loop, Options options);
  virtual ~Client() = default;

  /// Serves this process's namespaces, in place of any other's. Both must last until `detach`, the next
  /// `attach` or the Client's end. Ids that the Host holds already are reclaimed.
  virtual void attach(supervise::Process& process, instances::Host& host) = 0;

  /// Cuts every request and goes silent. The Host's own fence sees to the ids that it still holds.
  virtual void detach() = 0;

  /// Has Pinboard place no new id here, and goes on serving those it has. `done` is called once, later and
  /// within the drain timeout, when Pinboard has been told and the requests then under way have ended.
  /// WebSockets and event streams are not waited for. The drain lasts until `resume` or the next run.
  virtual void drain(std::function<void()> done) = 0;

  /// Undoes `drain`: for `pillion start NAME` and `pillion restart NAME`.
  virtual void resume() = 0;

  virtual Health health() const = 0;
};

}  // namespace pillion::pinboard
