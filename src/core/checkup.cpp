#include "core/checkup.hpp"

#include <utility>

#include "core/operator_wire.hpp"
#include "core/wire.hpp"

namespace pillion::core {
namespace {

using Checked = std::function<void(std::expected<void, Fault>)>;

/// Blames the network if no response came, and otherwise `part`.
std::unexpected<Fault> fault_of(const http::Outcome& outcome, Fault::Part part, std::string message) {
  return std::unexpected(Fault{outcome ? part : part_for(outcome.error()), std::move(message)});
}

void check_login(http::Transport& transport, const config::Core& config, const Checked& done) {
  if (config.operator_user.empty()) return done({});
  const auto password = read_secret(config.operator_password);
  if (!password) return done(std::unexpected(Fault{Fault::Part::operator_login, password.error().message}));
  transport.send(login_request(config, *password), [done](const http::Outcome& outcome) {
    const auto session = read_login(outcome);
    if (!session) return done(fault_of(outcome, Fault::Part::operator_login, session.error().message));
    done({});
  });
}

/// Core checks the token first, and then refuses a beat with no interval before it stores anything.
void check_token(http::Transport& transport, const config::Core& config, const Checked& done) {
  const auto token = read_secret(config.token);
  if (!token) return done(std::unexpected(Fault{Fault::Part::token, token.error().message}));
  std::string body = begin_beat({.worker_name = "pillion-doctor", .heartbeat_interval = 0s}, {});
  end_beat(body);
  transport.send(
      beat_request(config, *token, body), [&transport, config, done](const http::Outcome& outcome) {
        const int status = outcome ? outcome->status : 0;
        const auto reply = read_reply(outcome);
        if (status == 400 || reply) return check_login(transport, config, done);
        done(fault_of(outcome, status == 401 ? Fault::Part::token : Fault::Part::url, reply.error().message));
      });
}

}  // namespace

Fault::Part part_for(const http::Failure& failure) {
  using enum http::Failure::Stage;
  if (failure.stage == dns) return Fault::Part::dns;
  if (failure.stage == tls) return Fault::Part::tls;
  return failure.stage == exchange ? Fault::Part::url : Fault::Part::tcp;
}

void check_up(http::Transport& transport, const config::Core& config, Checked done) {
  transport.send(health_request(config),
                 [&transport, config, done = std::move(done)](const http::Outcome& outcome) {
                   const auto health = read_health(outcome);
                   if (!health) return done(fault_of(outcome, Fault::Part::url, health.error().message));
                   check_token(transport, config, done);
                 });
}

}  // namespace pillion::core
