#include "proxy/rewrite.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

#include "base/text.hpp"

namespace pillion::proxy {
namespace {

using Kind = http::Field::Kind;

constexpr std::string_view secret_name = "pinboard-proxy-secret";

/// CGI, WSGI and PHP read other punctuation in a name as they read a hyphen.
bool spells_secret(std::string_view name) {
  return std::ranges::equal(name, secret_name, [](char given, char wanted) {
    const int lower = given | 0x20;
    return wanted == '-' ? lower < 'a' || lower > 'z' : lower == wanted;
  });
}

/// Calls `visit` with each item of the comma-separated lists in the fields of this kind.
void for_each_item(const http::Head& head, Kind kind, const auto& visit) {
  for (const http::Field& field : head.fields) {
    if (field.kind != kind) continue;
    for (const auto item : std::views::split(field.value, ',')) visit(trim({item.begin(), item.end()}));
  }
}

/// The fields that Connection declares to be for one hop, in lower case and sorted. Seldom any.
std::vector<std::string> named_by_connection(const http::Head& head) {
  std::vector<std::string> names;
  for_each_item(head, Kind::connection, [&](std::string_view name) {
    const auto is = [&](std::string_view option) { return equal_ignoring_case(name, option); };
    if (!is("keep-alive") && !is("close") && !is("upgrade")) names.push_back(lower_case(name));
  });
  std::ranges::sort(names);
  return names;
}

void append_field(std::string& out, const http::Field& field) {
  out.append(field.name).append(": ").append(field.value).append("\r\n");
}

void append_passing_fields(std::string& out, const http::Head& head, bool upgrade) {
  const std::vector<std::string> named = named_by_connection(head);
  const auto passes = [&](const http::Field& field) {
    switch (field.kind) {
      case Kind::ordinary:
      case Kind::content_type:
        return !spells_secret(field.name) &&
               (named.empty() || !std::ranges::binary_search(named, lower_case(field.name)));
      case Kind::host: return true;
      case Kind::upgrade: return upgrade;
      case Kind::framing:
      case Kind::connection:
      case Kind::te:
      case Kind::hop: break;
    }
    return false;
  };
  for (const http::Field& field : head.fields) {
    if (passes(field)) append_field(out, field);
  }
  if (upgrade) out += "Connection: Upgrade\r\n";
}

void append_framing(std::string& out, bool chunked, std::optional<std::uint64_t> length) {
  if (chunked) out += "Transfer-Encoding: chunked\r\n";
  if (length) out.append("Content-Length: ").append(std::to_string(*length)).append("\r\n");
}

}  // namespace

std::string_view find_secret(const http::Head& request) {
  for (const http::Field& field : request.fields) {
    if (equal_ignoring_case(field.name, secret_name)) return field.value;
  }
  return {};
}

bool asks_to_upgrade(const http::Head& request) {
  return request.upgrade && request.http11 && !request.announces_body();
}

void append_request_head(std::string& out, const http::Head& request) {
  out.append(request.method).append(" ").append(request.target).append(" HTTP/1.1\r\n");
  if (!request.http11 && std::ranges::count(request.fields, Kind::host, &http::Field::kind) == 0)
    out += "Host: localhost\r\n";
  append_passing_fields(out, request, asks_to_upgrade(request));
  append_framing(out, request.chunked, request.content_length);

  bool takes_trailers = false;
  for_each_item(request, Kind::te,
                [&](std::string_view item) { takes_trailers |= equal_ignoring_case(item, "trailers"); });
  if (takes_trailers && request.http11 && !request.upgrade) out += "TE: trailers\r\nConnection: TE\r\n";
  out += "\r\n";
}

void append_response_head(std::string& out, const http::Head& response, bool chunked,
                          std::string_view connection_field) {
  out.append("HTTP/1.1 ").append(std::to_string(response.status)).append(" ");
  out.append(response.reason).append("\r\n");
  append_passing_fields(out, response, response.status == 101 || response.status == 426);
  if (response.status >= 200 && response.status != 204) append_framing(out, chunked, response.content_length);
  out.append(connection_field).append("\r\n");
}

bool is_event_stream(const http::Head& response) {
  constexpr std::string_view type = "text/event-stream";
  return std::ranges::any_of(response.fields, [&](const http::Field& field) {
    return field.kind == Kind::content_type && equal_ignoring_case(field.value.substr(0, type.size()), type);
  });
}

std::string passing_trailers(const http::Head& trailers) {
  std::string lines;
  for (const http::Field& field : trailers.fields) {
    if (field.kind == Kind::ordinary && !spells_secret(field.name)) append_field(lines, field);
  }
  return lines;
}

}  // namespace pillion::proxy
