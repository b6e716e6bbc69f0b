#pragma once

#include <string>
#include <string_view>

#include "http/head.hpp"

/// Heads as the next hop gets them: always HTTP/1.1, without the fields that concern one connection only
/// and without Pinboard's secret.
namespace pillion::proxy {

/// The value of the first Pinboard-Proxy-Secret field.
std::string_view find_secret(const http::Head& request);

/// An upgrade that comes with a body is ignored, as any server may: the tunnel would have no clear start.
bool asks_to_upgrade(const http::Head& request);

/// The client of an exposed port.
struct Sender {
  std::string address;
  bool may_be_proxy = false;  ///< So what it says of an earlier sender is believed.
};

/// Begins with the method, a space and the target. With a `sender`, it has X-Forwarded-For and -Proto.
void append_request_head(std::string& out, const http::Head& request, const Sender* sender = nullptr);

/// In a head that `append_request_head` made, this takes the place of any other X-Forwarded-Prefix.
void set_forwarded_prefix(std::string& request, std::string_view prefix);

/// `prefix` goes before a Location that is a path.

void append_response_head(std::string& out, const http::Head& response, bool chunked,
                          std::string_view connection_field, std::string_view prefix = {});

bool is_event_stream(const http::Head& response);

/// Their lines, without the blank one.
std::string passing_trailers(const http::Head& trailers);

}  // namespace pillion::proxy
