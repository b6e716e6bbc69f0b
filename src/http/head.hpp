#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// The start line and fields of an HTTP/1 message. Whatever two readers could take differently is malformed.
namespace pillion::http {

inline constexpr std::size_t head_limit = std::size_t{64} << 10U;

struct Field {
  enum class Kind {
    ordinary,
    host,
    framing,  ///< Content-Length and Transfer-Encoding.
    connection,
    upgrade,
    te,
    hop,  ///< Any other that concerns one connection only.
    content_type,
  };

  Kind kind;
  std::string_view name;
  std::string_view value;
};

/// Views into the parsed bytes. Parsing into the same Head again allocates nothing.
struct Head {
  std::string_view method;
  std::string_view target;
  int status = 0;
  std::string_view reason;
  std::vector<Field> fields;

  std::size_t size = 0;  ///< In bytes, with the blank line.
  std::optional<std::uint64_t> content_length;
  bool chunked = false;
  bool http11 = false;
  bool keep_alive = false;
  bool upgrade = false;

  bool announces_body() const { return chunked || content_length.value_or(0) > 0; }
};

enum class Parsed { complete, incomplete, too_large, malformed };

/// `seen` is how many of the bytes an earlier call found incomplete. They are not searched again, so a head
/// that trickles in costs linear time.
Parsed parse_request(std::string_view bytes, std::size_t seen, Head& head);
Parsed parse_response(std::string_view bytes, std::size_t seen, Head& head);

/// The fields after the last chunk, and their blank line.
Parsed parse_trailers(std::string_view bytes, std::size_t seen, Head& head);

/// Adds the line that begins a chunk.
void append_chunk_size(std::string& out, std::size_t size);

/// Such as "Not Found".
std::string_view reason_phrase(int status);

}  // namespace pillion::http
