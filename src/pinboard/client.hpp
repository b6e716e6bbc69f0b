#pragma once

#include <functional>
#include <memory>
#include <string>

#include "os/worker.hpp"
#include "pinboard/agent.hpp"
#include "proxy/front_door.hpp"

namespace pillion::pinboard {

/// All of Pinboard for one Pillion: the advertised port, and behind it an Agent for each process, with a
/// session and a client id of its own. It follows its processes by itself, and ends each `draining` phase as
/// soon as it can. Keep it until their trees are gone; destroying it goes silent and closes every connection.
/// Call from the loop's thread.
class Client final : private proxy::Router {
 public:
  struct Options {
    config::Pinboard settings{};
    std::string ca_file{};
    std::string client_id{};  ///< Of the first process. Each other has "-" and its name added.
    /// Hears the proxy secret and each value of the token, so that they can be hidden in logs.
    std::function<void(const std::string&)> learn_secret{};
  };

  /// Fails if the port cannot be listened on, never because Pinboard is out of reach.
  static Result<std::unique_ptr<Client>> open(os::Loop& loop, Options options);

  /// Serves this process's namespaces, which no other attached one has. Both must last until `detach` or the
  /// Client's end. Ids that the Host holds already are reclaimed, as are those in the process's checkpoint.
  void attach(supervise::Process& process, instances::Host& host);

  /// Cuts its requests and goes silent for it. The Host's own fence sees to the ids that it still holds.
  /// If its children are known to have ended, its ids are kept for the process that takes its place.
  void detach(const supervise::Process& process, bool has_ended);

  /// Has Pinboard place no new id here, and goes on serving those it has. `done` is called once, later and
  /// within the drain timeout, when Pinboard has been told and the requests then under way have ended.
  /// WebSockets and event streams are not waited for. The drain lasts until `resume` or the next run.
  void drain(const std::function<void()>& done);

  /// Undoes `drain`: for `pillion start NAME` and `pillion restart NAME`.
  void resume(const supervise::Process& process);

  /// Of all the processes together.
  Health health() const;
  std::optional<Health> health_of(const supervise::Process& process) const;

 private:
  /// It outlasts a process's absence, so that the next with that name or namespace reclaims the ids.
  struct Worker {
    config::Process spec{};  ///< Only the name and the namespaces.
    const supervise::Process* process = nullptr;
    std::unique_ptr<http::Transport> transport{};
    std::unique_ptr<Agent> agent{};
  };

  Client(os::Loop& loop, Options options);

  void begin(proxy::Exchange& exchange) override;
  void end(proxy::Exchange& /*exchange*/) override {}
  Worker& add_worker(const std::string& client_id);
  Worker& worker_for(const config::Process& spec);

  Result<> open_port();
  Result<> listen(const HostPort& address);
  void find_address();
  void find_url();
  void advertise(const Result<std::string>& url);

  os::Loop& loop_;
  Options options_;
  const config::Pinboard& settings_ = options_.settings;
  std::vector<Worker> workers_;  ///< Never empty.
  std::optional<Result<std::string>> url_;
  ForwardedPath path_;
  HostPort bound_;
  std::optional<proxy::FrontDoor> door_;
  os::Worker resolver_;
  Timer retry_;
  unsigned failures_ = 0;
};

}  // namespace pillion::pinboard
