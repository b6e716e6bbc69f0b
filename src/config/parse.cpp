#include "config/parse.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "base/text.hpp"
#include "config/limits.hpp"
#include "config/paths.hpp"
#include "config/text.hpp"

namespace pillion::config {
namespace {

bool is_printable(std::string_view text) { return printable(text) == text; }

bool is_variable_name(std::string_view name) {
  return !name.empty() && is_printable(name) && name.find_first_of("= ") == std::string_view::npos;
}

bool is_namespace(std::string_view name) {
  return name.size() > 1 && name.starts_with('/') && name != "/." && name != "/.." &&
         is_word(name.substr(1), "-._~!$&'()*+,;=:@");
}

Result<std::string> pinboard_word(std::string_view word) {
  if (word.empty() || !is_printable(word) || word.find_first_of("*/: ") != std::string_view::npos) {
    return fail(R"(Pinboard allows no "*", "/", ":" or white space in a hostname or an env)");
  }
  return std::string(word);
}

/// Stands in for $PORT while an address is checked.
constexpr std::string_view any_port = "1";

}  // namespace

std::optional<int> signal_number(std::string_view name) {
  if (const auto number = parse_integer<int>(name))
    return *number > 0 && *number < NSIG ? number : std::nullopt;
  if (equal_ignoring_case(name.substr(0, 3), "SIG")) name.remove_prefix(3);
  for (int number = 1; number < NSIG; ++number) {
    const char* known = ::sigabbrev_np(number);
    if (known != nullptr && equal_ignoring_case(name, known)) return number;
  }
  return std::nullopt;
}

std::string with_port(std::string text, std::string_view port) {
  for (const std::string_view mark : {"${PORT}", "$PORT"}) {
    std::string replaced;
    std::size_t from = 0;
    for (std::size_t at = 0; (at = text.find(mark, from)) != std::string::npos; from = at + mark.size()) {
      replaced.append(text, from, at - from).append(port);
    }
    text = replaced.append(text, from);
  }
  return text;
}

namespace parse {

std::vector<std::string> listed(const Value& value) {
  if (value.is_list && value.source == Source::file) return value.items;
  std::vector<std::string> pieces;
  for (const std::string& item : value.items) {
    for (const std::string_view piece : split(item, ',')) pieces.emplace_back(trim(piece));
  }
  return pieces;
}

Result<bool> boolean(const Value& value) {
  const std::string word = lower_case(trim(value.text()));
  if (is_listed(word, "true 1 yes on")) return true;
  if (is_listed(word, "false 0 no off")) return false;
  return fail("write true or false");
}

Result<std::string> label(const Value& value) {
  const std::string_view text = trim(value.text());
  if (text.size() > 255 || !is_printable(text)) return fail("write up to 255 bytes of printable UTF-8");
  return std::string(text);
}

Result<std::string> path(const Value& value) { return absolute_path(value.text(), value.base); }

Result<std::string> path_or_none(const Value& value) { return value.text() == "none" ? "" : path(value); }

Result<std::vector<std::string>> paths(const Value& value) {
  std::vector<std::string> all;
  all.reserve(value.items.size());
  for (const std::string& item : value.items) all.push_back(absolute_path(item, value.base));
  return all;
}

Result<Duration> duration(const Value& value) {
  if (const auto parsed = parse_duration(value.text())) return parsed;
  return fail("write a duration as a number and a unit, such as 250ms, 5s, 2m or 1h, up to a year");
}

Result<Duration> positive_duration(const Value& value) {
  auto parsed = duration(value);
  if (parsed && *parsed < 1ms) return fail("write a duration of at least 1ms");
  return parsed;
}

Result<int> signal(const Value& value) {
  const auto known = signal_number(trim(value.text()));
  if (known == SIGSTOP || known == SIGCONT)
    return fail("that signal ends no program; write one such as TERM");
  if (known) return *known;
  return fail("write a signal's name or number, such as TERM, INT or QUIT");
}

Result<std::vector<int>> exit_codes(const Value& value) {
  std::vector<int> codes;
  for (const std::string& item : listed(value)) {
    const auto code = integer<int>(item, 0, 255);
    if (!code) return std::unexpected(code.error());
    codes.push_back(*code);
  }
  if (codes.empty()) return fail("list at least one exit status, such as 0");
  return codes;
}

Result<std::string> process_name(const Value& value) {
  const std::string& name = value.text();
  if (name.empty() || name.size() > limits::name_bytes || !is_printable(name) || name.contains('/') ||
      name != trim(name) || name == "." || name == "..") {
    return fail("a process's name is 1 to {} bytes of printable text, with no \"/\" and no space at its ends",
                limits::name_bytes);
  }
  return name;
}

Result<std::vector<std::string>> process_names(const Value& value) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const std::string& name : value.items) {
    if (seen.insert(name).second) names.push_back(name);
  }
  return names;
}

Result<std::string> user(const Value& value) {
  const std::string_view text = trim(value.text());
  if (!is_printable(text) || text.starts_with(':') || text.ends_with(':') ||
      std::ranges::count(text, ':') > 1) {
    return fail("write a user's name or uid, and optionally \":\" and a group");
  }
  return std::string(text);
}

Result<std::vector<std::string>> variable_names(const Value& value) {
  auto names = listed(value);
  if (!std::ranges::all_of(names, is_variable_name))
    return fail("list the names of variables, not their values");
  return names;
}

Result<Environment> variables(const Value& value) {
  Environment all;
  for (const std::string& item : value.items) {
    const std::size_t equals = item.find('=');
    if (equals == std::string::npos || !is_variable_name(item.substr(0, equals))) {
      return fail("write each variable as NAME=VALUE, with no space in its name");
    }
    all[item.substr(0, equals)] = item.substr(equals + 1);
  }
  return all;
}

Result<Command> command(const Value& value) {
  if (!value.is_list) return Command{.argv = {"/bin/sh", "-c", value.text()}, .through_shell = true};
  if (value.items.empty() || value.text().empty()) return fail("name the program to run first");
  return Command{.argv = value.items};
}

Result<Url> base_url(const Value& value) {
  auto url = parse_url(value.text());
  if (!url) return url;
  if (url->target.contains('?'))
    return fail("the URL must not have a query; remove the \"?\" and what follows");
  url->target.erase(url->target.find_last_not_of('/') + 1);
  return url;
}

Result<Url> advertise_url(const Value& value) {
  auto url = base_url(value);
  if (url && (url->server.host == "0.0.0.0" || url->server.host == "::")) {
    return fail("Pinboard cannot call a wildcard address; write one by which it reaches this host");
  }
  return url;
}

Result<HostPort> listen_address(const Value& value) {
  const std::string_view text = trim(value.text());
  if (const auto port = parse_integer<std::uint16_t>(text)) return HostPort{.port = *port};
  if (auto address = parse_host_port(text)) return address;
  return fail("write a host and a port, such as 127.0.0.1:9090, [::1]:9090 or :9090");
}

Result<HostPort> exposed_address(const Value& value) {
  auto address = listen_address(value);
  if (!address) return address;
  if (address->port == 0) return fail("write a port from 1 to 65535");
  // A reload opens the port on the loop, which must not wait for DNS.
  if (!address->host.empty() && address->host != "localhost" && !is_ip_address(address->host))
    return fail("write an IP address or localhost before the port, or nothing for every address");
  return address;
}

Result<std::string> child_url(const Value& value) {
  const std::string text(trim(value.text()));
  if (const auto url = parse_url(with_port(text, any_port)); !url) return std::unexpected(url.error());
  return with_port(text, "$PORT");
}

Result<std::string> child_address(const Value& value) {
  std::string text = with_port(std::string(trim(value.text())), "$PORT");
  if (!text.contains(':') && parse_integer<std::uint16_t>(with_port(text, any_port))) text.insert(0, ":");
  if (text.starts_with(':')) text.insert(0, "localhost");
  const auto address = parse_host_port(with_port(text, any_port));
  if (!address || address->port == 0)
    return fail("write a host and a port, such as 127.0.0.1:5432 or localhost:$PORT");
  return text;
}

Result<std::optional<Action>> probe(const Value& value) {
  if (value.is_list) return command(value);
  const std::string text(trim(value.text()));
  if (text == "notify") return std::nullopt;
  if (text.starts_with("tcp://")) {
    const auto address = child_address({.items = {text.substr(6)}});
    if (!address) return std::unexpected(address.error());
    return TcpAction{*address};
  }
  const std::string first_word = text.substr(0, text.find(' '));
  if (!first_word.contains(':')) return command(value);
  const auto url = child_url(value);
  if (url) return HttpAction{.url = *url};
  if (first_word.contains('=')) return command(value);
  return fail("write an http:// or https:// URL, tcp://HOST:PORT or a shell command");
}

Result<std::vector<std::string>> namespaces(const Value& value) {
  auto names = listed(value);
  if (!std::ranges::all_of(names, is_namespace))
    return fail("a namespace is \"/\" and one path segment, such as /threads");
  const std::set<std::string_view> distinct(names.begin(), names.end());
  if (distinct.contains("/_pinned"))
    return fail("/_pinned belongs to Pinboard's own calls; choose another name");
  if (distinct.size() != names.size()) return fail("list each namespace once");
  return names;
}

Result<std::string> pinboard_env(const Value& value) { return pinboard_word(trim(value.text())); }

Result<std::string> pinboard_hostname(const Value& value) {
  return pinboard_word(lower_case(trim(value.text())));
}

Result<std::map<std::string, std::string>> pinboard_envs(const Value& value) {
  std::map<std::string, std::string> envs;
  for (const std::string& item : listed(value)) {
    const std::size_t equals = item.rfind('=');
    if (equals == std::string::npos || !is_namespace(item.substr(0, equals))) {
      return fail("give each namespace its env, such as /threads=production");
    }
    const auto env = pinboard_word(item.substr(equals + 1));
    if (!env) return std::unexpected(env.error());
    envs[item.substr(0, equals)] = *env;
  }
  return envs;
}

}  // namespace parse
}  // namespace pillion::config
