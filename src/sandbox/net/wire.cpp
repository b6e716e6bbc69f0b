#include "sandbox/net/wire.hpp"

#include <boost/beast/http/status.hpp>

namespace pillion::sandbox {
namespace {

namespace beast_http = boost::beast::http;

constexpr std::uint32_t head_limit = 64U << 10U;

std::string header_lines(const Headers& headers) {
  std::string lines;
  for (const auto& [name, value] : headers) lines += format("{}: {}\r\n", name, value);
  return lines;
}

}  // namespace

template <bool IsRequest>
Reader<IsRequest>::Reader(Connection& from) : from_(from) {
  this->header_limit(head_limit);
  this->body_limit(std::numeric_limits<std::uint64_t>::max());
}

template <bool IsRequest>
std::size_t Reader<IsRequest>::parse() {
  if (from_.unread().empty() || this->is_done()) return 0;
  Code code;
  const std::size_t parsed = this->put(asio::buffer(from_.unread()), code);
  // Beast bounds a head, but not a chunk's size line or the trailers.
  malformed_ = code && (code != beast_http::error::need_more || from_.unread().size() - parsed > head_limit);
  return parsed;
}

template <bool IsRequest>
Task<bool> Reader<IsRequest>::read_head() {
  while (true) {
    from_.consume(parse());
    if (malformed_ || this->is_header_done()) co_return !malformed_;
    if (const bool filled = co_await from_.fill(); !filled) co_return false;
  }
}

template <bool IsRequest>
Task<bool> Reader<IsRequest>::read_body(std::size_t limit) {
  keeps_body_ = true;
  this->eager(true);
  while (true) {
    from_.consume(parse());
    if (malformed_ || this->is_done() || message.body.size() > limit) co_return !malformed_;
    if (const bool filled = co_await from_.fill(); !filled) co_return this->need_eof();
  }
}

template <bool IsRequest>
Task<bool> Reader<IsRequest>::relay(Connection& to) {
  this->eager(true);
  // The parser leaves the CRLF after a chunk unread until the next chunk comes; a stream must not wait for
  // that.
  std::size_t sent = 0;
  while (true) {
    const std::size_t parsed = parse();
    if (malformed_) co_return false;
    const std::size_t ours = this->is_done() ? parsed : from_.unread().size();
    if (const bool written = co_await to.write(from_.unread().substr(sent, ours - sent)); !written)
      co_return false;
    from_.consume(parsed);
    sent = ours - parsed;
    if (this->is_done()) co_return true;
    if (const bool filled = co_await from_.fill(); !filled) co_return false;
  }
}

template class Reader<true>;
template class Reader<false>;

std::string request_head(const Request& request, int version) {
  return format("{} {} HTTP/1.{}\r\n{}\r\n", request.method, request.target, version % 10,
                header_lines(request.headers));
}

Task<bool> respond(Connection& client, const RequestReader& request, const Response& response) {
  const bool has_body = response.status != 204 && response.status != 304;
  // A fault may name a false length, which only closing the connection brings to an end.
  const bool names_length = !header(response.headers, "Content-Length").empty();
  const bool reusable = request.is_done() && request.version == 11 && request.keep_alive() && !names_length;

  const std::string reason = beast_http::obsolete_reason(beast_http::int_to_status(response.status));
  std::string text = format("HTTP/1.1 {} {}\r\n{}", response.status, reason, header_lines(response.headers));
  if (has_body && !names_length) text += format("Content-Length: {}\r\n", response.body.size());
  text += reusable ? "\r\n" : "Connection: close\r\n\r\n";
  if (has_body && request.message.method != "HEAD") text += response.body;
  const bool written = co_await client.write(text);
  co_return written&& reusable;
}

}  // namespace pillion::sandbox
