#pragma once

#include <boost/beast/http/basic_parser.hpp>

#include "sandbox/model/message.hpp"
#include "sandbox/net/connection.hpp"

/// HTTP/1 on a connection.
namespace pillion::sandbox {

/// Reads one request or one response. Beast checks the syntax and finds where the message ends.
template <bool IsRequest>
class Reader final : public boost::beast::http::basic_parser<IsRequest> {
 public:
  explicit Reader(Connection& from);

  Task<bool> read_head();
  /// Reads the rest into `message.body`. It stops, and gives true, once the body is over the limit.
  Task<bool> read_body(std::size_t limit);
  /// Passes the rest on, byte for byte, as it arrives.
  Task<bool> relay(Connection& to);

  /// Whether a call gave false because of what was read, and not because a connection ended.
  bool is_malformed() const { return malformed_; }

  std::conditional_t<IsRequest, Request, Response> message;
  int version = 11;  ///< Of a request.

 private:
  using Text = boost::beast::string_view;
  using Code = boost::beast::error_code;

  /// Parses the unread bytes, past the head only once `eager` is set, and gives how many it used.
  std::size_t parse();

  void on_request_impl(boost::beast::http::verb, Text method, Text target, int http_version, Code&) override {
    if constexpr (IsRequest) message = {.method = method, .target = target};
    version = http_version;
  }
  void on_response_impl(int status, Text, int, Code&) override {
    if constexpr (!IsRequest) message.status = status;
  }
  void on_field_impl(boost::beast::http::field, Text name, Text value, Code&) override {
    message.headers.emplace_back(name, value);
  }
  void on_header_impl(Code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Code&) override {}
  std::size_t on_body_impl(Text bytes, Code&) override {
    if (keeps_body_) message.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  void on_chunk_header_impl(std::uint64_t, Text, Code&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, Text bytes, Code& code) override {
    return on_body_impl(bytes, code);
  }
  void on_finish_impl(Code&) override {}

  Connection& from_;
  bool keeps_body_ = false;
  bool malformed_ = false;
};

using RequestReader = Reader<true>;
using ResponseReader = Reader<false>;

/// The request line and the headers, as they are.
std::string request_head(const Request& request, int version = 11);

/// Adds the length, unless the response names one. Gives whether the connection can take another request.
Task<bool> respond(Connection& client, const RequestReader& request, const Response& response);

}  // namespace pillion::sandbox
