#include "proxy/body.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "proxy/rewrite.hpp"

namespace pillion::proxy {
namespace {

constexpr std::uint32_t chunk_line_limit = 4096;
constexpr std::uint64_t chunk_size_limit = std::uint64_t{1} << 56U;
constexpr std::string_view last_chunk = "0\r\n\r\n";

bool is_control(char byte) {
  return (static_cast<unsigned char>(byte) < ' ' && byte != '\t') || byte == '\x7f';
}

}  // namespace

Body Body::of_length(std::uint64_t length) {
  Body body(length == 0 ? Step::done : Step::counted, Output::plain);
  body.left_ = length;
  return body;
}

std::optional<Body::Piece> Body::convert(os::Bytes& input, std::string& before) {
  if (done()) return Piece{};
  const bool plain_input = step_ == Step::counted || step_ == Step::until_close;
  const std::string_view data = plain_input ? take_data(input) : take_chunks(input);
  if (step_ == Step::broken) return std::nullopt;
  if (output_ == Output::plain) return Piece{data, {}};
  if (!data.empty()) http::append_chunk_size(before, data.size());
  return Piece{data, chunk_ending(!data.empty())};
}

std::optional<std::string_view> Body::close() {
  if (step_ != Step::until_close) return std::nullopt;
  step_ = Step::done;
  return output_ == Output::chunked ? last_chunk : "";
}

std::string_view Body::take_data(os::Bytes& input) {
  std::size_t count = input.size();
  if (step_ != Step::until_close) {
    count = std::min<std::uint64_t>(count, left_);
    left_ -= count;
    if (left_ == 0) step_ = step_ == Step::counted ? Step::done : Step::data_cr;
  }
  return os::as_text(std::exchange(input, input.subspan(count)).first(count));
}

/// Closes up the gaps between chunks, so that all their data leaves in one piece.
std::string_view Body::take_chunks(os::Bytes& input) {
  char* begin = nullptr;
  std::size_t size = 0;
  while (!input.empty() && step_ != Step::done && step_ != Step::broken) {
    if (step_ == Step::data) {
      if (begin == nullptr) begin = input.data();
      const std::string_view data = take_data(input);
      if (size > 0) std::memmove(begin + size, data.data(), data.size());
      size += data.size();
    } else if (step_ == Step::trailers) {
      take_trailers(input);
    } else {
      step_ = ++line_size_ > chunk_line_limit ? Step::broken : after_framing(input.front());
      input = input.subspan(1);
    }
  }
  return {begin, size};
}

Body::Step Body::after_framing(char byte) {
  const auto expect = [&](char wanted, Step next) { return byte == wanted ? next : Step::broken; };
  if (step_ == Step::data_cr) return expect('\r', Step::data_lf);
  if (step_ == Step::data_lf) return expect('\n', Step::size_first);
  if (step_ == Step::size_lf) {
    line_size_ = 0;
    return expect('\n', left_ == 0 ? Step::trailers : Step::data);
  }
  if (step_ != Step::extension) return after_size(byte);
  return is_control(byte) ? expect('\r', Step::size_lf) : Step::extension;
}

Body::Step Body::after_size(char byte) {
  if (const auto digit = parse_integer<unsigned>({&byte, 1}, 16)) {
    left_ = left_ * 16 + *digit;
    return step_ == Step::size_space || left_ >= chunk_size_limit ? Step::broken : Step::size;
  }
  if (step_ == Step::size_first) return Step::broken;
  if (byte == ' ' || byte == '\t') return Step::size_space;
  if (byte == ';') return Step::extension;
  return byte == '\r' ? Step::size_lf : Step::broken;
}

void Body::take_trailers(os::Bytes& input) {
  if (trailers_.empty() && os::as_text(input).starts_with("\r\n")) {
    input = input.subspan(2);
    step_ = Step::done;
    return;
  }
  const std::size_t seen = trailers_.size();
  trailers_ += os::as_text(input);
  http::Head head;
  switch (http::parse_trailers(trailers_, seen, head)) {
    case http::Parsed::incomplete: input = input.last(0); return;
    case http::Parsed::too_large:
    case http::Parsed::malformed: step_ = Step::broken; return;
    case http::Parsed::complete: break;
  }
  input = input.subspan(head.size - seen);
  trailers_ = passing_trailers(head);
  step_ = Step::done;
}

std::string_view Body::chunk_ending(bool after_data) {
  std::string_view ending = done() ? "\r\n0\r\n\r\n" : "\r\n";
  if (done() && !trailers_.empty()) ending = trailers_.insert(0, "\r\n0\r\n").append("\r\n");
  return ending.substr(after_data ? 0 : 2);
}

}  // namespace pillion::proxy
