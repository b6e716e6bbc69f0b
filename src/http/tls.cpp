#include "http/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <new>

#include "base/shortage.hpp"
#include "base/url.hpp"

namespace pillion::http {
namespace {

SSL_CTX* make_tls_context() {
#ifdef PILLION_STATIC
  // The host's openssl.cnf can name providers and engines, which would bring a second libc with them.
  ::OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
#endif
  SSL_CTX* context = ::SSL_CTX_new(::TLS_client_method());
  if (!context) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // A second handshake could bring a certificate that nobody verifies.
  ::SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  return context;
}

}  // namespace

TlsSession::TlsSession(const std::string& host) : ssl_(nullptr, ::SSL_free) {
  static SSL_CTX* const context = make_tls_context();
  ssl_.reset(::SSL_new(context));
  if (!ssl_) throw std::bad_alloc();
  SSL* ssl = ssl_.get();
  ::SSL_set_bio(ssl, ::BIO_new(::BIO_s_mem()), ::BIO_new(::BIO_s_mem()));
  if (!::SSL_get_rbio(ssl) || !::SSL_get_wbio(ssl)) throw std::bad_alloc();
  const std::string name(without_final_dot(host));
  if (!is_ip_address(name)) SSL_set_tlsext_host_name(ssl, name.c_str());
  ::ERR_clear_error();
  if (::SSL_get_error(ssl, ::SSL_connect(ssl)) != SSL_ERROR_WANT_READ) throw std::bad_alloc();
}

Result<> TlsSession::read(std::string_view bytes, std::string& plain) {
  SSL* ssl = ssl_.get();
  ::ERR_clear_error();
  if (::BIO_write(::SSL_get_rbio(ssl), bytes.data(), static_cast<int>(bytes.size())) < std::ssize(bytes)) {
    throw std::bad_alloc();
  }
  const bool was_established = established();
  std::array<char, 4096> buffer;
  int count = 0;
  while ((count = ::SSL_read(ssl, buffer.data(), buffer.size())) > 0) plain.append(buffer.data(), count);
  const int error = ::SSL_get_error(ssl, count);
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_ZERO_RETURN) return {};

  const char* known = ::ERR_reason_error_string(::ERR_peek_error());
  const std::string_view reason = known ? known : "no reason given";
  if (auto enough = check_for_tls_shortage(); !enough) return enough;
  if (was_established) return fail("the TLS connection broke ({})", reason);
  return fail("{} ({})", handshake_failed, reason);
}

void TlsSession::write(std::string_view plain) {
  if (::SSL_write(ssl_.get(), plain.data(), static_cast<int>(plain.size())) > 0) return;
  // Any other failure is of a session that has ended, which `read` reports.
  if (!check_for_tls_shortage()) throw std::bad_alloc();
}

void TlsSession::close() { ::SSL_shutdown(ssl_.get()); }

std::string TlsSession::take_output() {
  BIO* output = ::SSL_get_wbio(ssl_.get());
  std::string bytes(::BIO_ctrl_pending(output), '\0');
  ::BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

bool TlsSession::established() const { return ::SSL_is_init_finished(ssl_.get()) != 0; }

bool TlsSession::closed_by_server() const {
  return (::SSL_get_shutdown(ssl_.get()) & SSL_RECEIVED_SHUTDOWN) != 0;
}

Chain TlsSession::chain() const {
  Chain chain;
  const auto* sent = ::SSL_get_peer_cert_chain(ssl_.get());
  for (int index = 0; index < sk_X509_num(sent); ++index) {
    X509* certificate = sk_X509_value(sent, index);
    ::X509_up_ref(certificate);
    chain.push_back({certificate, ::X509_free});
  }
  return chain;
}

Result<> check_for_tls_shortage() {
  int code = 0;
  while (const unsigned long error = ::ERR_get_error()) {
    const int reason = ERR_GET_REASON(error);
    if (ERR_GET_LIB(error) == ERR_LIB_SYS && is_shortage(reason)) code = reason;
    if (reason == ERR_R_MALLOC_FAILURE) code = ENOMEM;
  }
  if (code != 0) return fail_errno("cannot use TLS", code);
  return {};
}

}  // namespace pillion::http
