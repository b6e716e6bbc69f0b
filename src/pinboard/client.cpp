#include "pinboard/client.hpp"

#include "base/backoff.hpp"
#include "config/replicas.hpp"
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
    : loop_(loop), options_(std::move(options)), resolver_(loop), retry_(loop, [this] { find_address(); }) {
  add_worker(options_.client_id);
}

Client::Worker& Client::add_worker(const std::string& client_id) {
  Worker worker{.transport = http::make_client(
                    loop_, {.url = settings_.url, .ca_file = options_.ca_file, .use_proxy = true})};
  worker.agent = std::make_unique<Agent>(
      loop_, *worker.transport, Identity{settings_, client_id, os::random_hex, options_.learn_secret},
      [this](std::uint16_t port) {
        if (door_) door_->forget(port);
      });
  if (url_) worker.agent->advertise(*url_);
  return workers_.emplace_back(std::move(worker));
}

Client::Worker& Client::worker_for(const config::Process& spec) {
  const auto is_heir = [&](const Worker& worker) {
    return !worker.process && (worker.spec.name == spec.name || config::common_namespace(worker.spec, spec));
  };
  if (const auto found = std::ranges::find_if(workers_, is_heir); found != workers_.end()) return *found;
  const auto is_spent = [](const Worker& worker) {
    return !worker.process && worker.agent->health().lease_age.value_or(Duration::max()) > 5min;
  };
  if (is_spent(workers_.front())) return workers_.front();
  for (std::size_t at = workers_.size(); at-- > 1;) {
    if (!is_spent(workers_[at])) continue;
    workers_[at].agent.reset();  // Before its transport.
    workers_.erase(workers_.begin() + static_cast<std::ptrdiff_t>(at));
  }
  return add_worker(format("{}-{}", options_.client_id, spec.name));
}

void Client::attach(supervise::Process& process, instances::Host& host) {
  Worker& worker = worker_for(process.spec());
  worker.spec = {.name = process.spec().name, .namespaces = process.spec().namespaces};
  worker.process = &process;
  worker.agent->attach(process, host);
}

void Client::detach(const supervise::Process& process, bool has_ended) {
  const auto worker = std::ranges::find(workers_, &process, &Worker::process);
  if (worker == workers_.end()) return;
  worker->process = nullptr;
  worker->agent->detach(has_ended);
}

void Client::drain(const std::function<void()>& done) {
  const auto left = std::make_shared<std::size_t>(workers_.size());
  for (const Worker& worker : workers_) {
    worker.agent->drain([left, done] {
      if (--*left == 0) done();
    });
  }
}

void Client::resume(const supervise::Process& process) {
  const auto worker = std::ranges::find(workers_, &process, &Worker::process);
  if (worker != workers_.end()) worker->agent->resume();
}

void Client::begin(proxy::Exchange& exchange) {
  // An ingress may have taken the advertised URL's path off already.
  if (settings_.advertise_url) {
    const std::string& base = settings_.advertise_url->target;
    const std::string_view target = exchange.target();
    if (!base.empty() && target.starts_with(base) && target.substr(base.size()).starts_with('/'))
      exchange.drop_from_target(base.size());
  }
  if (workers_.size() == 1) return exchange.hand_to(workers_.front().agent->router());
  auto worker =
      std::ranges::find_if(workers_, [&](const Worker& one) { return one.agent->owns(exchange.secret()); });
  if (worker == workers_.end()) {
    path_.read(exchange.target());
    worker = std::ranges::find_if(workers_, [this](const Worker& one) {
      return one.process && std::ranges::count(one.spec.namespaces, path_.space()) > 0;
    });
  }
  exchange.hand_to((worker == workers_.end() ? workers_.front() : *worker).agent->router());
}

Result<> Client::open_port() {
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
  std::optional<Health> all;
  for (const Worker& worker : workers_) {
    if (worker.process) all ? all->add(worker.agent->health()) : void(all = worker.agent->health());
  }
  Health health = all.value_or(workers_.front().agent->health());
  if (door_) health.proxy = door_->counters();
  return health;
}

std::optional<Health> Client::health_of(const supervise::Process& process) const {
  const auto worker = std::ranges::find(workers_, &process, &Worker::process);
  return worker == workers_.end() ? std::nullopt : std::optional(worker->agent->health());
}

Result<> Client::listen(const HostPort& address) {
  auto listener = os::listen_tcp(address);
  if (!listener) return with_listen_advice(listener.error());
  const auto bound = os::local_address(listener->get());
  if (!bound) return std::unexpected(bound.error());
  bound_ = bound->numeric();
  door_.emplace(loop_, std::move(*listener), static_cast<proxy::Router&>(*this));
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
  url_ = url;
  for (const Worker& worker : workers_) worker.agent->advertise(url);
  if (!url) retry_.after(backoff_delay(500ms, 10s, failures_++, loop_.chance()));
}

Result<std::unique_ptr<Client>> Client::open(os::Loop& loop, Options options) {
  std::unique_ptr<Client> client(new Client(loop, std::move(options)));
  if (const auto begun = client->open_port(); !begun) return std::unexpected(begun.error());
  return client;
}

}  // namespace pillion::pinboard
