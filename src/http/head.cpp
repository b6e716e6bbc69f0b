#include "http/head.hpp"

#include <array>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <charconv>

#include "base/text.hpp"

namespace pillion::http {
namespace {

namespace beast = boost::beast;
using beast::error_code;

Field::Kind kind_of(beast::http::field name) {
  using enum beast::http::field;
  if (name == unknown) return Field::Kind::ordinary;
  if (name == host) return Field::Kind::host;
  if (name == content_length || name == transfer_encoding) return Field::Kind::framing;
  if (name == connection) return Field::Kind::connection;
  if (name == upgrade) return Field::Kind::upgrade;
  if (name == te) return Field::Kind::te;
  if (name == content_type) return Field::Kind::content_type;
  const bool hop = name == keep_alive || name == proxy_connection || name == proxy_authenticate ||
                   name == proxy_authorization;
  return hop ? Field::Kind::hop : Field::Kind::ordinary;
}

template <bool IsRequest>
class HeadParser final : public beast::http::basic_parser<IsRequest> {
 public:
  HeadParser(std::string_view bytes, Head& head) : bytes_(bytes.substr(0, head_limit)), head_(head) {
    head_.fields.clear();
    this->header_limit(head_limit + 1);
    this->skip(true);
  }

  /// Reads `start_line` in place of the first `replaced` bytes.
  Parsed parse(std::string_view start_line = {}, std::size_t replaced = 0) {
    error_code error;
    if (!start_line.empty()) this->put(boost::asio::buffer(start_line), error);
    if (error && error != beast::http::error::need_more) return Parsed::malformed;
    // By pointer and size, since Asio makes a null pointer of an empty view, which Beast then adds to.
    const std::string_view rest = bytes_.substr(replaced);
    head_.size = replaced + this->put(boost::asio::buffer(rest.data(), rest.size()), error);
    if (error == beast::http::error::need_more) {
      if (bytes_.ends_with("\n\n")) return Parsed::malformed;
      return bytes_.size() == head_limit ? Parsed::too_large : Parsed::incomplete;
    }
    // HTTP/1.0 has no chunks. Small servers send them all the same, and clients accept that.
    const bool chunks_out_of_place = this->chunked() && !head_.http11;
    if (error || (IsRequest && chunks_out_of_place)) return Parsed::malformed;
    const auto length = this->content_length();
    head_.content_length = length ? std::optional(*length) : std::nullopt;
    head_.chunked = this->chunked();
    head_.keep_alive = this->keep_alive() && !chunks_out_of_place;
    head_.upgrade = this->upgrade();
    return Parsed::complete;
  }

 private:
  using View = beast::string_view;

  void on_request_impl(beast::http::verb, View method, View target, int version, error_code&) override {
    head_.method = method;
    head_.target = target;
    head_.http11 = version == 11;
  }

  void on_response_impl(int status, View reason, int version, error_code&) override {
    head_.status = status;
    head_.reason = reason;
    head_.http11 = version == 11;
  }

  void on_field_impl(beast::http::field known, View name, View value, error_code& error) override {
    // Beast joins a folded value in a buffer of its own.
    const bool folded = std::less()(value.data(), bytes_.data()) || std::less()(bytes_.end(), value.data());
    const bool odd_coding =
        known == beast::http::field::transfer_encoding && !equal_ignoring_case(value, "chunked");
    const bool is_host = IsRequest && known == beast::http::field::host;
    const bool second_host = is_host && has_host_;
    if (is_host) has_host_ = true;
    if (folded || odd_coding || second_host) error = beast::http::error::bad_value;
    head_.fields.push_back({kind_of(known), name, value});
  }

  // Bodies never come here.
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  std::size_t on_body_impl(View, error_code&) override { return 0; }
  void on_chunk_header_impl(std::uint64_t, View, error_code&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, View, error_code&) override { return 0; }
  void on_finish_impl(error_code&) override {}

  std::string_view bytes_;
  Head& head_;
  bool has_host_ = false;
};

/// True when the bytes after `seen` bring no blank line, so that parsing again would be wasted.
bool still_incomplete(std::string_view bytes, std::size_t seen) {
  if (seen < 3 || bytes.size() >= head_limit) return false;
  const std::string_view fresh = bytes.substr(seen - 2);
  return !fresh.contains("\n\r\n") && !fresh.contains("\n\n");
}

}  // namespace

Parsed parse_request(std::string_view bytes, std::size_t seen, Head& head) {
  if (still_incomplete(bytes, seen)) return Parsed::incomplete;
  return HeadParser<true>(bytes, head).parse();
}

Parsed parse_response(std::string_view bytes, std::size_t seen, Head& head) {
  if (still_incomplete(bytes, seen)) return Parsed::incomplete;
  // Beast insists on a space after the status, which servers that give no reason often leave out.
  constexpr std::size_t status_end = std::string_view("HTTP/1.1 200").size();
  if (bytes.size() <= status_end || bytes[status_end] != '\r') return HeadParser<false>(bytes, head).parse();
  if (bytes.size() == status_end + 1) return Parsed::incomplete;
  const std::string line = std::string(bytes.substr(0, status_end + 2)).insert(status_end, " ");
  const Parsed parsed = HeadParser<false>(bytes, head).parse(line, status_end + 2);
  head.reason = {};
  return parsed;
}

Parsed parse_trailers(std::string_view bytes, std::size_t seen, Head& head) {
  if (still_incomplete(bytes, seen)) return Parsed::incomplete;
  return HeadParser<false>(bytes, head).parse("HTTP/1.1 200 \r\n");
}

std::string_view reason_phrase(int status) {
  return beast::http::obsolete_reason(beast::http::int_to_status(status));
}

void append_chunk_size(std::string& out, std::size_t size) {
  std::array<char, 16> digits{};
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), size, 16).ptr).append("\r\n");
}

}  // namespace pillion::http
