#include "config/replicas.hpp"

#include <algorithm>

#include "config/limits.hpp"
#include "config/parse.hpp"

namespace pillion::config {
namespace {

/// Nothing for a command, or if the port is $PORT.
std::optional<HostPort> fixed_address_of(const std::optional<Action>& action) {
  if (const auto* http = action_as<HttpAction>(action)) {
    if (const auto url = parse_url(http->url)) return url->server;
  } else if (const auto* tcp = action_as<TcpAction>(action)) {
    if (const auto address = parse_host_port(tcp->address)) return *address;
  }
  return std::nullopt;
}

bool is_this_host(const std::string& host) {
  return is_listed(host, "localhost ::1 :: 0.0.0.0") || host.starts_with("127.");
}

}  // namespace

Result<Scale> parse_scale(std::string_view text) {
  const std::size_t equals = text.rfind('=');
  const auto count = parse::integer<unsigned>(text.substr(equals + 1), 0, limits::replicas);
  if (equals == std::string_view::npos || !count) {
    return fail("\"{}\" is not valid; write a name and a count from 0 to {}, such as web=3", excerpt(text),
                limits::replicas);
  }
  return Scale{std::string(trim(text.substr(0, equals))), *count};
}

Result<> check_count(const Process& process, unsigned count) {
  if (count > limits::replicas) return fail("the limit is {} copies", limits::replicas);
  if (count != 1 && process.is_per_id())
    return fail("with per-id there is a child for each id, and no other count");
  if (count <= 1 || !process.port) return {};
  if (ports_of(process, count).end > 65536)
    return fail("{} copies need the ports from {} on, and those end at 65535", count, *process.port);
  if (process.env_has_port)
    return fail(
        "each copy has its own port, but ${{PORT}} in env is the first one's; use $PORT in the command");
  if (const auto key = call_to_fixed_port(process, process.port))
    return fail("each copy has its own port, but {} calls {} for all; write $PORT there", *key,
                *process.port);
  return {};
}

PortRange ports_of(const Process& process, unsigned count) {
  return process.port ? PortRange{*process.port, *process.port + count} : PortRange{};
}

const std::string* common_namespace(const Process& left, const Process& right) {
  const auto found = std::ranges::find_first_of(left.namespaces, right.namespaces);
  return found == left.namespaces.end() ? nullptr : &*found;
}

std::optional<std::string_view> call_to_fixed_port(const Process& process,
                                                   std::optional<std::uint16_t> port) {
  const std::array<std::pair<std::string_view, std::optional<Action>>, 4> calls{{
      {"ready", process.ready.value_or(Probe{}).action},
      {"live", process.live.value_or(Probe{}).action},
      {"stop_url", process.stop},
      {"evict_url", process.evict},
  }};
  for (const auto& [key, action] : calls) {
    const auto address = fixed_address_of(action);
    if (address && is_this_host(address->host) && address->port == port.value_or(address->port)) return key;
  }
  return std::nullopt;
}

bool same_children(const Process& left, Process right) {
  right.replicas = left.replicas;
  right.replace = left.replace;
  right.start_timeout = left.start_timeout;
  right.schedule = left.schedule;
  right.timezone = left.timezone;
  right.overlap = left.overlap;
  right.catch_up = left.catch_up;
  right.on_failure = left.on_failure;
  right.shares_on_failure = left.shares_on_failure;
  right.max_memory = left.max_memory;
  right.priority = left.priority;
  right.start_retries = left.start_retries;
  return left == right;
}

bool may_run_together(const Process& left, const Process& right, unsigned count) {
  const bool ports_clash = left.port != right.port && ports_of(left, count).overlaps(ports_of(right, count));
  return left.type == right.type && left.namespaces == right.namespaces &&
         left.instances == right.instances && left.strip_prefix == right.strip_prefix && !ports_clash;
}

}  // namespace pillion::config
