#include "http/connection.hpp"

// The status line is matched by a recursive regex, so a long one could overflow the stack.
#define CPPHTTPLIB_MAX_LINE_LENGTH 8192
// Waiting for "100 Continue" would cost each large beat a round trip.
#define CPPHTTPLIB_EXPECT_100_THRESHOLD 0

#include <fcntl.h>
#include <httplib.h>

#include <locale>
#include <mutex>

#include "base/text.hpp"
#include "base/version.hpp"
#include "http/forward_proxy.hpp"
#include "os/name_services.hpp"

namespace pillion::http {
namespace {

using Stage = Failure::Stage;

/// A static binary carries Debian's idea of where the certificates are, but runs on any distribution.
void trust_system_roots(httplib::ClientImpl& client) {
  // From a directory, OpenSSL loads only the root that it needs, which saves a megabyte.
  const char* directory = std::getenv(X509_get_default_cert_dir_env());
  if (!directory) directory = X509_get_default_cert_dir();
  if (::access(directory, R_OK) == 0 && ::access("/etc/debian_version", F_OK) == 0) {
    return client.set_ca_cert_path("", directory);
  }
  for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (::access(bundle, R_OK) == 0) return client.set_ca_cert_path(bundle);
  }
}

/// std::regex, which cpp-httplib uses, fills a table of the locale without a lock (GCC bug 77704).
bool fill_locale_table() {
  const auto& table = std::use_facet<std::ctype<char>>(std::locale());
  for (int byte = 0; byte < 256; ++byte) table.narrow(static_cast<char>(byte), '\0');
  return true;
}

void go_through(httplib::ClientImpl& client, const Url& proxy) {
  client.set_proxy(proxy.server.host, proxy.server.port);
  const std::string_view userinfo = proxy.userinfo;
  const std::size_t colon = userinfo.find(':');
  if (colon == std::string_view::npos) return;
  client.set_proxy_basic_auth(percent_decode(userinfo.substr(0, colon)).value_or(""),
                              percent_decode(userinfo.substr(colon + 1)).value_or(""));
}

}  // namespace

class Connection::State {
 public:
  explicit State(Destination destination) : destination_(std::move(destination)) {}

  Outcome exchange(const Request& request, const Receiver& receiver) {
    reach(Stage::dns);
    if (!client_) {
      if (const auto made = make_client(); !made) return failure(Stage::connect, made.error().message);
    }
    client_->set_connection_timeout(std::min(destination_.connect_timeout, request.timeout));
    client_->set_read_timeout(request.timeout);
    client_->set_write_timeout(request.timeout);

    Response response;
    bool too_large = false;
    httplib::Request outgoing = translate(request);
    outgoing.response_handler = [&](const httplib::Response& head) {
      response.status = head.status;
      return true;
    };
    outgoing.content_receiver = [&](const char* data, std::size_t size, auto...) {
      if (receiver && response.ok()) return receiver({data, size});
      too_large = response.body.size() + size > request.response_limit;
      if (!too_large) response.body.append(data, size);
      return !too_large;
    };
    httplib::Response incoming;
    httplib::Error error = httplib::Error::Success;
    const bool complete = client_->send(outgoing, incoming, error);

    // A server may refuse a large body and hang up before all of it is written.
    if (!complete && (error != httplib::Error::Write || incoming.status < 400)) {
      client_.reset();  // A CA file that could not be read is tried again.
      if (too_large)
        return failure(Stage::exchange, format("a reply of over {} bytes", request.response_limit));
      return explain(error);
    }
    response.status = incoming.status;
    for (const auto& [name, value] : incoming.headers) response.headers.emplace_back(lower_case(name), value);
    return response;
  }

  Stage abort() {
    const std::scoped_lock lock(mutex_);
    aborted_ = true;
    if (socket_) ::shutdown(socket_.get(), SHUT_RDWR);
    return stage_;
  }

 private:
  static std::unexpected<Failure> failure(Stage stage, std::string message) {
    return std::unexpected(Failure{stage, std::move(message)});
  }

  Result<> make_client() {
    const auto proxy =
        destination_.use_proxy ? forward_proxy_for(destination_.url, std::getenv) : std::nullopt;
    if (!proxy) return std::unexpected(proxy.error());
    proxy_ = *proxy;
    os::use_built_in_name_services();

    const HostPort& server = destination_.url.server;
    if (destination_.url.tls) {
      client_ = make_tls_client(server);
    } else if (destination_.unix_socket.empty()) {
      client_ = std::make_unique<httplib::ClientImpl>(server.host, server.port);
      client_->set_tcp_nodelay(true);
    } else {
      client_ = std::make_unique<httplib::ClientImpl>(destination_.unix_socket, 80);
      client_->set_address_family(AF_UNIX);
    }
    if (proxy_) go_through(*client_, *proxy_);
    client_->set_keep_alive(true);
    client_->set_path_encode(false);
    client_->set_decompress(false);
    client_->set_socket_options([this](int socket) { track(socket); });
    client_->set_header_writer([this](httplib::Stream& stream, httplib::Headers& headers) -> ssize_t {
      return reach(Stage::timeout) ? httplib::detail::write_headers(stream, headers) : -1;
    });
    return {};
  }

  std::unique_ptr<httplib::ClientImpl> make_tls_client(const HostPort& server) {
    auto client = std::make_unique<httplib::SSLClient>(server.host, server.port);
    client->set_tcp_nodelay(true);
    if (destination_.ca_file.empty()) {
      trust_system_roots(*client);
    } else {
      client->set_ca_cert_path(destination_.ca_file);
    }
    client->set_session_verifier([this](httplib::tls::session_t session) {
      verify_result_ = ::SSL_get_verify_result(static_cast<SSL*>(session));
      return httplib::SSLVerifierResponse::NoDecisionMade;
    });
    return client;
  }

  httplib::Request translate(const Request& request) const {
    httplib::Request outgoing;
    outgoing.method = request.method;
    outgoing.path = request.target;
    outgoing.headers.insert(request.headers.begin(), request.headers.end());
    outgoing.set_header("User-Agent", format("pillion/{}", version()));
    // Unless it is there already, cpp-httplib sends the proxy's password through the tunnel too.
    if (proxy_ && !proxy_->userinfo.empty() && destination_.url.tls) {
      outgoing.headers.emplace("Proxy-Authorization", "");
    }
    if (request.body.empty()) return outgoing;

    if (!outgoing.has_header("Content-Type")) outgoing.set_header("Content-Type", "application/json");
    // Through a provider, because a body would be copied twice.
    outgoing.content_length_ = request.body.size();
    outgoing.content_provider_ = [&request](std::size_t offset, std::size_t size, httplib::DataSink& sink) {
      sink.write(&request.body[offset], size);
      return true;
    };
    return outgoing;
  }

  /// cpp-httplib cannot be interrupted while it connects or shakes hands; a duplicate of its socket can.
  void track(int socket) {
    const std::scoped_lock lock(mutex_);
    socket_.reset(::fcntl(socket, F_DUPFD_CLOEXEC, 0));
    stage_ = Stage::connect;
  }

  /// False if the connection was aborted.
  bool reach(Stage stage) {
    const std::scoped_lock lock(mutex_);
    stage_ = stage;
    return !aborted_;
  }

  std::unexpected<Failure> explain(httplib::Error error) const {
    using Error = httplib::Error;
    const HostPort& peer = proxy_ ? proxy_->server : destination_.url.server;
    const std::string where = (proxy_ ? "the proxy " : "") + peer.text();
    if (error == Error::Connection && stage_ == Stage::dns) {
      return failure(Stage::dns, "cannot resolve the name " + peer.host);
    }
    if (error == Error::Connection)
      return failure(Stage::connect, "connection refused or no route to " + where);
    if (error == Error::ConnectionTimeout) return failure(Stage::connect, "timed out connecting to " + where);
    if (error == Error::ProxyConnection) return failure(Stage::connect, where + " refused the tunnel");
    if (error == Error::SSLLoadingCerts) {
      return failure(Stage::tls, "cannot load any certificate from " + destination_.ca_file);
    }
    if (error == Error::SSLServerVerification) {
      return failure(Stage::tls,
                     format("the server's certificate is not trusted ({}); for a private CA, set --ca-file",
                            ::X509_verify_cert_error_string(verify_result_)));
    }
    if (error == Error::SSLServerHostnameVerification) {
      return failure(Stage::tls, "the server's certificate is not for " + destination_.url.server.host);
    }
    if (error == Error::SSLConnection)
      return failure(Stage::tls, "the TLS handshake failed; is it an https server?");
    return failure(Stage::exchange, "the connection ended without a complete HTTP reply");
  }

  Destination destination_;
  std::optional<Url> proxy_;
  std::unique_ptr<httplib::ClientImpl> client_;
  long verify_result_ = X509_V_ERR_UNSPECIFIED;

  std::mutex mutex_;  ///< For the rest, which `abort` touches from another thread.
  Fd socket_;
  Stage stage_ = Stage::dns;
  bool aborted_ = false;
};

Connection::Connection(Destination destination) : state_(std::make_unique<State>(std::move(destination))) {
  [[maybe_unused]] static const bool filled = fill_locale_table();
}

Connection::~Connection() = default;

Outcome Connection::exchange(const Request& request, const Receiver& receiver) {
  try {
    return state_->exchange(request, receiver);
  } catch (const std::exception& error) {
    return std::unexpected(Failure{Stage::exchange, format("a malformed HTTP reply ({})", error.what())});
  }
}

Failure::Stage Connection::abort() { return state_->abort(); }

}  // namespace pillion::http
