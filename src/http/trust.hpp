#pragma once

#include <string>

#include "http/tls.hpp"

namespace pillion::http {

/// Whether the chain is for `host` and leads to an authority in `ca_file`, or without one to the system's.
/// The folders of SSL_CERT_DIR count in either case. It reads files, so it may block. For any thread.
Result<> verify_server(const Chain& chain, const std::string& host, const std::string& ca_file);

/// The same for two chains only if their first certificates are.
std::string fingerprint(const Chain& chain);

}  // namespace pillion::http
