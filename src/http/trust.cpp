// Whether a server's certificates can be trusted.
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <map>
#include <mutex>
#include <new>

#include "base/url.hpp"
#include "http/tls.hpp"

namespace pillion::http {
namespace {

using Store = std::shared_ptr<X509_STORE>;

Store make_store() {
  Store store(::X509_STORE_new(), ::X509_STORE_free);
  if (!store) throw std::bad_alloc();
  return store;
}

/// A static binary carries Debian's idea of where the certificates are, but runs on any distribution.
std::string system_bundle() {
  for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (::access(bundle, R_OK) == 0) return bundle;
  }
  return "";
}

/// OpenSSL's two variables add to each other, but a file that was named to Pillion alone is all that it
/// trusts.
std::string trusted_folders(const std::string& ca_file) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string(value ? value : "");
  };
  const std::string listed = variable(::X509_get_default_cert_dir_env());
  if (!ca_file.empty()) return ca_file == variable(::X509_get_default_cert_file_env()) ? listed : "";
  return listed.empty() ? format("{}:/etc/ssl/certs", ::X509_get_default_cert_dir()) : listed;
}

/// Null if it holds no certificate. A bundle is slow to parse, so it is kept until its file changes.
Store load_bundle(const std::string& path) {
  struct Loaded {
    std::string version;
    Store store;
  };
  static std::mutex mutex;
  static auto& bundles = *new std::map<std::string, Loaded>;  // Nothing waits for the threads that use it.

  struct stat file{};
  if (::stat(path.c_str(), &file) != 0) return nullptr;
  const std::string version =
      format("{} {} {} {}", file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
  std::unique_lock lock(mutex);
  if (const Loaded& known = bundles[path]; known.version == version) return known.store;
  lock.unlock();
  Store store = make_store();
  if (::X509_STORE_load_file(store.get(), path.c_str()) != 1) return nullptr;
  lock.lock();
  bundles[path] = {version, store};
  return store;
}

/// X509_V_OK, or what is wrong.
int verify_against(const Store& store, const Chain& chain, const std::string& name) {
  const auto free_list = [](STACK_OF(X509) * list) { sk_X509_free(list); };
  const std::unique_ptr<STACK_OF(X509), decltype(free_list)> sent(sk_X509_new_null());
  const std::unique_ptr<X509_STORE_CTX, void (*)(X509_STORE_CTX*)> check(::X509_STORE_CTX_new(),
                                                                         ::X509_STORE_CTX_free);
  bool ready = sent && check;
  for (const auto& certificate : chain) ready = ready && sk_X509_push(sent.get(), certificate.get()) > 0;
  ready = ready && ::X509_STORE_CTX_init(check.get(), store.get(), chain.front().get(), sent.get()) == 1 &&
          ::X509_STORE_CTX_set_default(check.get(), "ssl_server") == 1;
  if (!ready) throw std::bad_alloc();

  X509_VERIFY_PARAM* rules = ::X509_STORE_CTX_get0_param(check.get());
  ::X509_VERIFY_PARAM_set_auth_level(rules, 2);  // Keys and signatures of at least 112 bits' strength.
  ::X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN);  // An intermediate may be the anchor.
  const bool lists_names = ::X509_get_ext_by_NID(chain.front().get(), NID_subject_alt_name, -1) >= 0;
  ::X509_VERIFY_PARAM_set_hostflags(
      rules, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | (lists_names ? X509_CHECK_FLAG_NEVER_CHECK_SUBJECT : 0));
  const int named = is_ip_address(name) ? ::X509_VERIFY_PARAM_set1_ip_asc(rules, name.c_str())
                                        : ::X509_VERIFY_PARAM_set1_host(rules, name.c_str(), name.size());
  if (named != 1 || name.empty()) return X509_V_ERR_HOSTNAME_MISMATCH;
  if (::X509_verify_cert(check.get()) == 1) return X509_V_OK;
  const int error = ::X509_STORE_CTX_get_error(check.get());
  return error == X509_V_OK ? X509_V_ERR_UNSPECIFIED : error;
}

}  // namespace

Result<> verify_server(const Chain& chain, const std::string& host, const std::string& ca_file) {
  if (chain.empty()) return fail("the server sent no certificate");
  ::ERR_clear_error();
  const std::string name(without_final_dot(host));
  const auto is_misnamed = [](int verdict) {
    return verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH;
  };

  // Folders first: from them OpenSSL loads only the root that it needs, which saves a megabyte.
  const Store folders = make_store();
  if (const std::string listed = trusted_folders(ca_file); !listed.empty()) {
    ::X509_STORE_load_path(folders.get(), listed.c_str());
  }
  int verdict = verify_against(folders, chain, name);

  Store bundle;
  if (verdict != X509_V_OK && !is_misnamed(verdict)) {
    bundle = load_bundle(ca_file.empty() ? system_bundle() : ca_file);
    if (bundle) verdict = verify_against(bundle, chain, name);
  }
  if (verdict == X509_V_OK) return {};
  if (is_misnamed(verdict)) return fail("the server's certificate is not for {}", host);
  if (auto enough = check_for_tls_shortage(); !enough) return enough;
  if (!bundle && !ca_file.empty()) return fail("cannot load any certificate from {}", ca_file);
  return fail("the server's certificate is not trusted ({}); for a private CA, set --ca-file",
              ::X509_verify_cert_error_string(verdict));
}

std::string fingerprint(const Chain& chain) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  if (!chain.empty() && ::X509_digest(chain.front().get(), ::EVP_sha256(), digest.data(), &size) != 1) {
    throw std::bad_alloc();
  }
  return {digest.begin(), digest.begin() + size};
}

}  // namespace pillion::http
