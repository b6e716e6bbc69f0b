#pragma once

#include <memory>
#include <vector>

#include "control/commands.hpp"
#include "control/supervisor.hpp"
#include "http/server.hpp"

namespace pillion::control {

/// The HTTP that a running Pillion answers.
///
///   On both:            GET /livez, /readyz, /metrics
///   On the socket only: GET /status, /env-files, /surroundings?name=, /file,
///                       /logs?lines=&follow=&json=&since=&until=&grep=&level=
///                       POST /start?wait=, /stop, /restart, /signal?number=, /scale?name=&count=, /reload,
///                       /drain, /down
///
/// Processes are chosen with `name=`, which may be repeated, or with `all=true`. A command answers 200 or
/// 409, with sentences for the user. /down is answered by Pillion's exit.
class Api {
 public:
  Api(os::Loop& loop, Supervisor& supervisor);

  /// May be called again for a socket that was made anew. The clients of the last few stay connected.
  void serve_control(Fd listener);
  void serve_admin(Fd listener);

 private:
  using Call = std::shared_ptr<http::ServerRequest>;

  void answer_monitor(const Call& call) const;
  void answer_control(const Call& call);
  void answer_status(const Call& call) const;
  void answer_env_files(const Call& call) const;
  void answer_surroundings(const Call& call) const;
  void run_command(const Call& call);
  void stream_logs(const Call& call) const;

  os::Loop& loop_;
  Supervisor& supervisor_;
  Commands commands_;
  std::vector<std::unique_ptr<http::Server>> control_;
  std::unique_ptr<http::Server> admin_;
};

}  // namespace pillion::control
