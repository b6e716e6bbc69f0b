#pragma once

#include <string>
#include <string_view>

#include "config/config.hpp"
#include "http/transport.hpp"
#include "logs/level.hpp"

/// OTLP's ExportLogsServiceRequest, in protobuf.
namespace pillion::otlp {

/// The lines of one process, on their way into a request.
class Records {
 public:
  void add(logs::LineNumber number, const logs::Record& record, logs::Level level);
  std::size_t bytes() const { return encoded_.size(); }

  /// Adds them to a request's body as one resource, and is then empty.
  void move_to(std::string& body, std::string_view service, std::string_view instance, std::string_view host);

 private:
  std::string encoded_;
  std::string timestamp_;  ///< The latest, which most lines share with the one before.
  std::uint64_t nanoseconds_ = 0;
};

inline constexpr Duration request_timeout = 10s;

http::Request export_request(const Url& url, config::Headers headers, std::string body);

}  // namespace pillion::otlp
