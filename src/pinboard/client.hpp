#pragma once

#include <functional>
#include <memory>
#include <string>

#include "os/worker.hpp"
#include "pinboard/agent.hpp"
#include "proxy/front_door.hpp"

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

  /// Serves this process's namespaces, in place of any other's. Both must last until `detach`, the next
  /// `attach` or the Client's end. Ids that the Host holds already are reclaimed.
  void attach(supervise::Process& process, instances::Host& host) { agent_.attach(process, host); }

  /// Cuts every request and goes silent. The Host's own fence sees to the ids that it still holds.
  void detach() { agent_.detach(); }

  /// Has Pinboard place no new id here, and goes on serving those it has. `done` is called once, later and
  /// within the drain timeout, when Pinboard has been told and the requests then under way have ended.
  /// WebSockets and event streams are not waited for. The drain lasts until `resume` or the next run.
  void drain(std::function<void()> done) { agent_.drain(std::move(done)); }

  /// Undoes `drain`: for `pillion start NAME` and `pillion restart NAME`.
  void resume() { agent_.resume(); }

  Health health() const;

 private:
  Client(os::Loop& loop, Options options);

  Result<> begin();
  Result<> listen(const HostPort& address);
  void find_address();
  void find_url();
  void advertise(const Result<std::string>& url);

  os::Loop& loop_;
  config::Pinboard settings_;
  std::unique_ptr<http::Transport> transport_;
  Agent agent_;
  HostPort bound_;
  std::optional<proxy::FrontDoor> door_;
  os::Worker resolver_;
  Timer retry_;
  unsigned failures_ = 0;
};

}  // namespace pillion::pinboard
