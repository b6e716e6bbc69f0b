#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "http/transport.hpp"

namespace pillion::http {

inline constexpr std::string_view ended_early = "the connection ended without a complete HTTP reply";

/// Reads the final head of a reply to Pillion's own request, past any interim ones. It forgives what curl
/// does: bare line feeds, folded lines, odd spaces. The parser in head.hpp is strict, because what
/// it accepts goes on to a child that might read it differently.
class ReplyHead {
 public:
  /// For all heads together, as in curl.
  static constexpr std::size_t limit = std::size_t{300} << 10U;

  /// Removes from `bytes` what belongs to the head.
  Result<> feed(std::string_view& bytes);

  /// 0 until the final status line has come.
  int status() const { return is_interim() ? 0 : status_; }
  bool complete() const { return complete_; }

  // Once it is complete:
  const Headers& headers() const { return headers_; }
  bool chunked() const;
  /// The body's, unless it is chunked or ends with the connection.
  std::optional<std::uint64_t> length() const;
  bool keeps_alive() const;

 private:
  bool is_interim() const { return status_ < 200 && status_ != 101; }
  bool mentions(std::string_view name, std::string_view word) const;
  Result<> read_status(std::string_view line);
  void read_field(std::string_view line);

  std::string line_;
  std::size_t size_ = 0;
  int status_ = 0;
  bool http10_ = false;
  bool complete_ = false;
  Headers headers_;
};

/// Finds the end of a body that nobody wants.
class BodySkipper {
 public:
  explicit BodySkipper(const ReplyHead& head);

  void feed(std::string_view bytes);
  bool complete() const { return left_ == 0 && next_ == Next::nothing; }
  /// Whether the end of the connection is the proper end of this body.
  bool ends_by_close() const { return next_ == Next::anything; }

 private:
  enum class Next { chunk_size, trailer, nothing, anything };

  void read_line();

  std::uint64_t left_;  ///< To skip before `next_`.
  Next next_ = Next::anything;
  std::string line_;
};

}  // namespace pillion::http
