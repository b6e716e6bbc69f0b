#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

struct ssl_st;
struct x509_st;

namespace pillion::http {

inline constexpr std::string_view handshake_failed = "the TLS handshake failed; is it an https server?";

/// A server's certificates, its own first.
using Chain = std::vector<std::shared_ptr<x509_st>>;

/// The client's side of TLS, as bytes in and bytes out. It verifies nobody: once it is `established`, the
/// caller passes `chain` to `verify_server` before it writes. Throws std::bad_alloc.
class TlsSession {
 public:
  /// The first message is then in `take_output`.
  explicit TlsSession(const std::string& host);

  /// Takes bytes from the server, and adds what they say to `plain`.
  Result<> read(std::string_view bytes, std::string& plain);
  void write(std::string_view plain);
  void close();

  /// What must be sent, after any of the above.
  std::string take_output();

  bool established() const;
  bool closed_by_server() const;
  Chain chain() const;

 private:
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
};

/// Empties this thread's queue of OpenSSL's errors. An error if one of them `is_shortage`.
Result<> check_for_tls_shortage();

/// Whether the chain is for `host` and leads to an authority in `ca_file`, or without one to the system's.
/// The folders of SSL_CERT_DIR count in either case. It reads files, so it may block. For any thread.
Result<> verify_server(const Chain& chain, const std::string& host, const std::string& ca_file);

/// The same for two chains only if their first certificates are.
std::string fingerprint(const Chain& chain);

}  // namespace pillion::http
