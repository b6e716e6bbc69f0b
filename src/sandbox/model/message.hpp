#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// HTTP calls as plain values, so that the models need no socket.
namespace pillion::sandbox {

using Headers = std::vector<std::pair<std::string, std::string>>;

/// The first header of that name, in any case. Empty if there is none.
std::string_view header(const Headers& headers, std::string_view name);

struct Request {
  std::string method{};
  std::string target{};  ///< The path and the query.
  Headers headers{};
  std::string body{};

  std::string_view path() const;
  /// Decoded, with a space for each "+". Empty if the request has none.
  std::string query(std::string_view name) const;
  std::int64_t query_integer(std::string_view name, std::int64_t otherwise) const;
  /// Each is empty if the request has none.
  std::string_view cookie(std::string_view name) const;
  std::string_view bearer_token() const;

  /// Whether the method and the path match. One "*" in the pattern stands for a whole segment,
  /// which is then the result.
  std::optional<std::string_view> match(std::string_view verb, std::string_view pattern) const;
};

struct Response {
  int status = 200;
  Headers headers{};
  std::string body{};
};

Response json_response(std::string body, int status = 200);
Response text_response(int status, std::string_view text);
/// {"error": text}
Response error_response(int status, std::string_view text);
/// The same, as a failure. A 503 asks the caller to come back in a second.
std::unexpected<Response> refusal(int status, std::string_view text);

/// 32 hexadecimal digits at a time, the same for the same seed.
class TokenSource {
 public:
  explicit TokenSource(std::uint64_t seed) : state_(seed) {}
  std::string next();

 private:
  std::uint64_t state_;
};

}  // namespace pillion::sandbox
