#include "proxy/rewrite.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <vector>

#include "base/text.hpp"

namespace pillion::proxy {
namespace {

using Kind = http::Field::Kind;

constexpr std::string_view secret_name = "pinboard-proxy-secret";

/// CGI, WSGI and PHP read other punctuation in a name as they read a hyphen.
bool spells(std::string_view name, std::string_view lower_name) {
  return std::ranges::equal(name, lower_name, [](char given, char wanted) {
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

bool tells_of_sender(std::string_view name) {
  constexpr std::string_view family = "x-forwarded-";
  return spells(name.substr(0, family.size()), family) || spells(name, "forwarded") ||
         spells(name, "x-real-ip");
}

/// Gathers what a request says of its sender, and adds what Pillion knows.
class SenderFields {
 public:
  explicit SenderFields(const Sender& sender) : sender_(sender) {}

  /// False if the field is to pass as it is.
  bool take(const http::Field& field) {
    if (!tells_of_sender(field.name)) return false;
    const bool is_spelled_oddly = !std::ranges::all_of(
        field.name, [](unsigned char letter) { return letter == '-' || std::isalnum(letter) != 0; });
    if (!sender_.may_be_proxy || is_spelled_oddly) return true;
    if (equal_ignoring_case(field.name, "x-forwarded-for")) {
      if (!field.value.empty()) earlier_.append(field.value).append(", ");
      return true;
    }
    has_protocol_ = has_protocol_ || equal_ignoring_case(field.name, "x-forwarded-proto");
    return false;
  }

  void append_to(std::string& out) const {
    out.append("X-Forwarded-For: ").append(earlier_).append(sender_.address).append("\r\n");
    if (!has_protocol_) out += "X-Forwarded-Proto: http\r\n";
  }

 private:
  const Sender& sender_;
  std::string earlier_;
  bool has_protocol_ = false;
};

/// A child that heeds X-Forwarded-Prefix has put it there itself.
bool lacks_prefix(std::string_view location, std::string_view prefix) {
  if (!location.starts_with('/') || location.starts_with("//") || location.starts_with("/\\")) return false;
  return !location.starts_with(prefix) ||
         (location.size() > prefix.size() && !std::string_view("/?#").contains(location[prefix.size()]));
}

/// `take` gives true for a field that it has dealt with itself.
void append_passing_fields(std::string& out, const http::Head& head, bool upgrade, const auto& take) {
  const std::vector<std::string> named = named_by_connection(head);
  const auto passes = [&](const http::Field& field) {
    switch (field.kind) {
      case Kind::ordinary:
      case Kind::content_type:
        return !spells(field.name, secret_name) &&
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
    if (passes(field) && !take(field)) append_field(out, field);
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

void append_request_head(std::string& out, const http::Head& request, const Sender* sender) {
  out.append(request.method).append(" ").append(request.target).append(" HTTP/1.1\r\n");
  if (!request.http11 && std::ranges::count(request.fields, Kind::host, &http::Field::kind) == 0)
    out += "Host: localhost\r\n";
  auto sender_fields = sender ? std::optional(SenderFields(*sender)) : std::nullopt;
  append_passing_fields(out, request, asks_to_upgrade(request), [&](const http::Field& field) {
    return sender_fields && sender_fields->take(field);
  });
  if (sender_fields) sender_fields->append_to(out);
  append_framing(out, request.chunked, request.content_length);

  bool takes_trailers = false;
  for_each_item(request, Kind::te,
                [&](std::string_view item) { takes_trailers |= equal_ignoring_case(item, "trailers"); });
  if (takes_trailers && request.http11 && !request.upgrade) out += "TE: trailers\r\nConnection: TE\r\n";
  out += "\r\n";
}

void set_forwarded_prefix(std::string& request, std::string_view prefix) {
  std::size_t kept = request.find("\r\n") + 2;
  std::size_t at = kept;
  for (std::size_t end = 0; (end = request.find("\r\n", at) + 2) > at + 2; at = end) {
    if (spells(std::string_view(request).substr(at, request.find(':', at) - at), "x-forwarded-prefix"))
      continue;
    std::memmove(&request[kept], &request[at], end - at);
    kept += end - at;
  }
  request.replace(kept, at - kept, "X-Forwarded-Prefix: \r\n").insert(kept + 20, prefix);
}

void append_response_head(std::string& out, const http::Head& response, bool chunked,
                          std::string_view connection_field, std::string_view prefix) {
  out.append("HTTP/1.1 ").append(std::to_string(response.status)).append(" ");
  out.append(response.reason).append("\r\n");
  append_passing_fields(
      out, response, response.status == 101 || response.status == 426, [&](const http::Field& field) {
        if (prefix.empty() || !equal_ignoring_case(field.name, "location") ||
            !lacks_prefix(field.value, prefix))
          return false;
        out.append(field.name).append(": ").append(prefix).append(field.value).append("\r\n");
        return true;
      });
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
    if (field.kind == Kind::ordinary && !spells(field.name, secret_name)) append_field(lines, field);
  }
  return lines;
}

}  // namespace pillion::proxy
