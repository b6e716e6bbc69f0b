#include "pinboard/client.hpp"

#include "base/backoff.hpp"
#include "http/client.hpp"
#include "os/random.hpp"
#include "os/socket.hpp"
#include "pinboard/address.hpp"

namespace pillion::pinboard {
namespace {

std::unexpected<Error> with_listen_advice(const Error& cause) {
  return std::unexpected(Error{cause.message + "; choose another address with --listen", cause.code});
}

}  // namespace

Client::Client(os::Loop& loop, Options options)
    : loop_(loop),
      settings_(options.settings),
      transport_(
          http::make_client(loop, {.url = settings_.url, .ca_file = options.ca_file, .use_proxy = true})),
      agent_(loop, *transport_,
             {settings_, std::move(options.client_id), os::random_hex, std::move(options.learn_secret)},
             [this](std::uint16_t port) {
               if (door_) door_->forget(port);
             }),
      resolver_(loop),
      retry_(loop, [this] { find_address(); }) {}

Result<> Client::begin() {
  const std::string& host = settings_.listen.host;
  if (resolves_without_dns(host.empty() ? settings_.url.server.host : host)) {
    if (const auto address = listen_address(settings_)) {
      if (auto listening = listen(*address); !listening) return listening;
    }
  } else if (const auto trial = os::listen_tcp({"", settings_.listen.port}); !trial) {
    return with_listen_advice(trial.error());  // The address has to wait for DNS, but this need not.
  }
  retry_.soon();
  return {};
}

Health Client::health() const {
  Health health = agent_.health();
  if (door_) health.proxy = door_->counters();
  return health;
}

Result<> Client::listen(const HostPort& address) {
  auto listener = os::listen_tcp(address);
  if (!listener) return with_listen_advice(listener.error());
  const auto bound = os::local_address(listener->get());
  if (!bound) return std::unexpected(bound.error());
  bound_ = bound->numeric();
  door_.emplace(loop_, std::move(*listener), agent_.router());
  return {};
}

void Client::find_address() {
  if (door_) return find_url();
  resolver_.ask([settings = settings_] { return listen_address(settings); },
                [this](const Result<HostPort>& address) {
                  if (!address) return advertise(std::unexpected(address.error()));
                  if (const auto listening = listen(*address); !listening) {
                    return advertise(std::unexpected(listening.error()));
                  }
                  find_url();
                });
}

void Client::find_url() {
  if (!needs_route(settings_, bound_) || resolves_without_dns(settings_.url.server.host)) {
    return advertise(advertised_url(settings_, bound_));
  }
  resolver_.ask([settings = settings_, bound = bound_] { return advertised_url(settings, bound); },
                [this](const Result<std::string>& url) { advertise(url); });
}

void Client::advertise(const Result<std::string>& url) {
  agent_.advertise(url);
  if (!url) retry_.after(backoff_delay(500ms, 10s, failures_++, loop_.chance()));
}

Result<std::unique_ptr<Client>> Client::open(os::Loop& loop, Options options) {
  std::unique_ptr<Client> client(new Client(loop, std::move(options)));
  if (const auto begun = client->begin(); !begun) return std::unexpected(begun.error());
  return client;
}

}  // namespace pillion::pinboard
