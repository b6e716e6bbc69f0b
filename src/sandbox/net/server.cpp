#include "sandbox/net/server.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>

#include "base/text.hpp"
#include "sandbox/net/calls.hpp"
#include "sandbox/net/forward.hpp"
#include "sandbox/net/listener.hpp"

namespace pillion::sandbox {
namespace {

constexpr std::uint16_t usual_page_port = 7700;
constexpr std::uint16_t usual_core_port = 7701;
constexpr std::uint16_t usual_pinboard_port = 7702;
constexpr Duration idle_timeout = 5min;
constexpr std::size_t largest_body = 256U << 20U;

class Server {
 public:
  explicit Server(World& world) : world_(world), calls_(world) {}

  Result<> run(const ServerOptions& options, const std::function<void(const std::string&)>& on_ready);

 private:
  Result<> load_tls(const ServerOptions& options);

  /// The page's port has no service.
  Listener listener_for(std::optional<Service> service) {
    return {context_.get_executor(),
            [this, service](Tcp::socket socket) { return converse(std::move(socket), service); }};
  }

  bool is_up(std::optional<Service> service) const {
    return !service || (service == Service::core ? core_ : pinboard_).is_up();
  }

  Task<> converse(Tcp::socket socket, std::optional<Service> service);
  Task<bool> answer(Connection& client, RequestReader& request, std::optional<Service> service);

  World& world_;
  Calls calls_;
  std::optional<asio::ssl::context> tls_;
  asio::io_context context_{1};
  asio::signal_set signals_{context_, SIGINT, SIGTERM};
  Listener page_ = listener_for(std::nullopt);
  Listener core_ = listener_for(Service::core);
  Listener pinboard_ = listener_for(Service::pinboard);
};

Result<> Server::load_tls(const ServerOptions& options) {
  if (options.tls_cert.empty()) return {};
  boost::system::error_code error;
  tls_.emplace(asio::ssl::context::tls_server);
  if (tls_->use_certificate_chain_file(options.tls_cert, error)) {
    return fail("{} is not a PEM certificate: {}", options.tls_cert, error.message());
  }
  if (tls_->use_private_key_file(options.tls_key, asio::ssl::context::pem, error)) {
    return fail("{} is not the PEM key of that certificate: {}", options.tls_key, error.message());
  }
  return {};
}

Result<> Server::run(const ServerOptions& options, const std::function<void(const std::string&)>& on_ready) {
  if (auto loaded = load_tls(options); !loaded) return loaded;
  if (auto opened = page_.open(options.page_port, usual_page_port); !opened) return opened;
  if (auto opened = core_.open(options.core_port, usual_core_port); !opened) return opened;
  if (auto opened = pinboard_.open(options.pinboard_port, usual_pinboard_port); !opened) return opened;
  world_.core_endpoint.url = format("{}://127.0.0.1:{}", tls_ ? "https" : "http", core_.port());
  world_.core_endpoint.set_up = [this](bool up) { return core_.set_up(up); };
  world_.pinboard_endpoint.url = format("http://127.0.0.1:{}", pinboard_.port());
  world_.pinboard_endpoint.set_up = [this](bool up) { return pinboard_.set_up(up); };

  on_ready(format("http://127.0.0.1:{}", page_.port()));
  signals_.async_wait([this](const auto&, int) { context_.stop(); });
  context_.run();
  return {};
}

Task<> Server::converse(Tcp::socket socket, std::optional<Service> service) {
  Connection client(std::move(socket));
  Forwarder forwarder(client, context_.get_executor());
  client.set_deadline(idle_timeout);
  bool open = true;
  if (service == Service::core && tls_) open = co_await client.accept_tls(*tls_);

  while (open) {
    client.set_deadline(idle_timeout);
    RequestReader request(client);
    const bool has_head = co_await request.read_head();
    if (!is_up(service)) co_return;
    if (!has_head) {
      open = false;
    } else if (service == Service::pinboard && !request.message.path().starts_with("/registry/")) {
      open = co_await forwarder.forward(world_.pinboard, request);
    } else {
      open = co_await answer(client, request, service);
    }
    if (request.is_malformed()) {
      const Response refusal = text_response(400, "not a valid HTTP request");
      co_await respond(client, request, refusal);
    }
  }

  // Closing with bytes unread would reset the connection, and could take the last answer with it.
  client.stop_sending();
  for (open = true; open;) {
    client.consume(client.unread().size());
    open = co_await client.fill();
  }
}

Task<bool> Server::answer(Connection& client, RequestReader& request, std::optional<Service> service) {
  const Request& call = request.message;
  if (equal_ignoring_case(header(call.headers, "Expect"), "100-continue")) {
    co_await client.write("HTTP/1.1 100 Continue\r\n\r\n");
  }
  if (const bool has_body = co_await request.read_body(largest_body); !has_body) co_return false;

  std::optional<Response> response;
  if (!request.is_done()) {
    response = error_response(413, "body too large");
  } else if (!service) {
    response = handle_control(world_, call, BootClock::now(), std::chrono::system_clock::now());
  } else if (!header(call.headers, "Origin").empty()) {
    response =
        error_response(403, "the sandbox's credentials are no secret, so it refuses calls from web pages");
  } else {
    response = co_await calls_.answer(*service, call, client);
  }
  if (!response) co_return false;
  co_return co_await respond(client, request, *response);
}

}  // namespace

Result<> serve(World& world, const ServerOptions& options,
               const std::function<void(const std::string&)>& on_ready) {
  return Server(world).run(options, on_ready);
}

}  // namespace pillion::sandbox
