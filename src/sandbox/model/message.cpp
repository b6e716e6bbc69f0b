#include "sandbox/model/message.hpp"

#include <algorithm>
#include <random>

#include "base/json.hpp"
#include "base/text.hpp"

namespace pillion::sandbox {
namespace {

std::string_view value_in(std::string_view pairs, char separator, std::string_view name) {
  for (std::string_view pair : split(pairs, separator)) {
    pair = trim(pair);
    if (pair.starts_with(name) && pair.substr(name.size()).starts_with('='))
      return pair.substr(name.size() + 1);
  }
  return {};
}

}  // namespace

std::string_view header(const Headers& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (equal_ignoring_case(key, name)) return value;
  }
  return {};
}

std::string_view Request::path() const { return std::string_view(target).substr(0, target.find('?')); }

std::string Request::query(std::string_view name) const {
  if (!target.contains('?')) return "";
  std::string value(value_in(std::string_view(target).substr(path().size() + 1), '&', name));
  std::ranges::replace(value, '+', ' ');
  return percent_decode(value).value_or("");
}

std::int64_t Request::query_integer(std::string_view name, std::int64_t otherwise) const {
  return parse_integer<std::int64_t>(query(name)).value_or(otherwise);
}

std::string_view Request::cookie(std::string_view name) const {
  return value_in(header(headers, "Cookie"), ';', name);
}

std::string_view Request::bearer_token() const {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view value = header(headers, "Authorization");
  return value.starts_with(scheme) ? value.substr(scheme.size()) : "";
}

std::optional<std::string_view> Request::match(std::string_view verb, std::string_view pattern) const {
  if (method != verb) return std::nullopt;
  std::string_view rest = path();
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return rest == pattern ? std::optional(rest) : std::nullopt;
  if (!rest.starts_with(pattern.substr(0, star))) return std::nullopt;
  rest.remove_prefix(star);
  const std::string_view segment = rest.substr(0, rest.find('/'));
  if (segment.empty() || rest.substr(segment.size()) != pattern.substr(star + 1)) return std::nullopt;
  return segment;
}

Response json_response(std::string body, int status) {
  return {status, {{"Content-Type", "application/json"}}, std::move(body)};
}

Response text_response(int status, std::string_view text) {
  return {status, {{"Content-Type", "text/plain; charset=utf-8"}}, format("{}\n", text)};
}

Response error_response(int status, std::string_view text) {
  return json_response(json::Writer().begin_object().field("error", printable(text)).end_object().take(),
                       status);
}

std::unexpected<Response> refusal(int status, std::string_view text) {
  Response response = error_response(status, text);
  if (status == 503) response.headers.emplace_back("Retry-After", "1");
  return std::unexpected(std::move(response));
}

std::string TokenSource::next() {
  std::mt19937_64 random(state_++);
  const std::uint64_t first = random();
  return format("{:016x}{:016x}", first, random());
}

}  // namespace pillion::sandbox
