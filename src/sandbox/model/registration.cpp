#include "sandbox/model/registration.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "sandbox/model/fields.hpp"

namespace pillion::sandbox {
namespace {

/// The `error` of a check that failed.
using Complaint = std::optional<std::string>;

/// The members that only hostname-aware mode accepts, as sent but for the hostname's case.
struct Binding {
  std::optional<std::string> hostname;
  std::optional<std::string> env;
  std::map<std::string, std::string> envs;
  std::optional<std::string> takeover;

  std::optional<std::string> env_for(const std::string& ns) const {
    if (envs.contains(ns)) return envs.at(ns);
    return env ? env : hostname;
  }
};

template <typename T>
bool holds(const std::vector<T>& list, const T& item) {
  return std::ranges::find(list, item) != list.end();
}

template <typename T>
bool allows(const std::vector<T>& claim, const T& item) {
  return claim.empty() || holds(claim, item);
}

Registration read_registration(const Fields& fields) {
  const auto text = [&](std::string_view key) { return fields.required(fields.text(key)); };
  return {.client_id = text("clientId"),
          .secret = text("secret"),
          .namespaces = fields.required(fields.texts("namespaces")),
          .advertise_url = parse_url(text("advertiseUrl")).value_or(Url{}),
          .headroom = fields.required(fields.number("headroom")),
          .draining = fields.required(fields.flag("draining")),
          .challenge = text("challenge"),
          .challenge_value = text("challengeValue"),
          .instances = fields.texts_map("instances"),
          .previous_session = fields.text("prevSessionId").value_or(""),
          .epoch = fields.integer("epoch").value_or(0)};
}

Binding read_binding(const Fields& fields) {
  const auto hostname = fields.text("hostname");
  return {.hostname = hostname ? std::optional(lower_case(*hostname)) : std::nullopt,
          .env = fields.text("env"),
          .envs = fields.text_map("envs"),
          .takeover = fields.text("takeover")};
}

Complaint check_url(std::string_view text, const Principal& principal) {
  const std::string scheme = lower_case(text.substr(0, text.find("://")));
  if (text.contains("://") && !scheme.empty() && scheme != "http" && scheme != "https") {
    return "advertiseUrl scheme not allowed";
  }
  const auto url = parse_url(text, Userinfo::allow);
  if (!url) return "advertiseUrl is not a valid URL";
  if (!url->userinfo.empty()) return "advertiseUrl must not carry credentials";
  const auto& [host, port] = url->server;
  if (!allows(principal.backend_hosts, host)) return "backend host not allowed: " + host;
  if (!allows(principal.ports, port)) return format("advertiseUrl port not allowed: {}", port);
  return std::nullopt;
}

Complaint check_binding_claim(const Registration& call, const Binding& binding, const Principal& principal) {
  if (binding.hostname && !allows(principal.hostnames, *binding.hostname)) {
    return "hostname not allowed: " + *binding.hostname;
  }
  for (const std::string& ns : call.namespaces) {
    const auto env = binding.env_for(ns);
    if (env && !allows(principal.envs, *env)) return "env not allowed: " + *env;
  }
  return std::nullopt;
}

bool fits_schema(const Registration& call, const Binding& binding) {
  const std::string takeover = binding.takeover.value_or("deny");
  return !call.client_id.empty() && !call.secret.empty() && !call.namespaces.empty() && call.epoch >= 0 &&
         (takeover == "deny" || takeover == "wind_down");
}

bool is_label(std::string_view text) {
  return !text.empty() && text.find_first_of("*/: \t\r\n\v\f") == std::string_view::npos;
}

Complaint check_labels(const Binding& binding) {
  if (!binding.hostname) return "hostname is required in hostname-aware mode";
  if (!is_label(*binding.hostname)) return format("invalid hostname: \"{}\"", *binding.hostname);
  if (binding.env && !is_label(*binding.env)) return format("invalid env: \"{}\"", *binding.env);
  for (const auto& [ns, env] : binding.envs) {
    if (!is_label(env)) return format("invalid env: \"{}\"", env);
  }
  return std::nullopt;
}

Complaint check_keys(std::string_view field, const auto& keyed, const Registration& call) {
  for (const auto& [ns, value] : keyed) {
    if (!holds(call.namespaces, ns)) return format("{} key is not a registered namespace: {}", field, ns);
  }
  return std::nullopt;
}

Complaint check_values(const Registration& call, const Binding& binding, bool hostname_aware) {
  for (const std::string& ns : call.namespaces) {
    if (ns.size() < 2 || ns.rfind('/') != 0 || ns.find_first_of("?# ") != std::string::npos) {
      return format("namespace must be '/' plus a single path segment: \"{}\"", ns);
    }
  }
  if (auto complaint = hostname_aware ? check_labels(binding) : std::nullopt) return complaint;
  if (auto complaint = check_keys("envs", binding.envs, call)) return complaint;
  if (auto complaint = check_keys("instances", call.instances, call)) return complaint;
  const bool binds =
      binding.hostname || binding.env || !binding.envs.empty() || binding.takeover || call.epoch != 0;
  if (binds && !hostname_aware)
    return "hostname, env, envs, takeover, and nonzero epoch require hostname-aware mode";
  return std::nullopt;
}

std::string expected_shape(bool hostname_aware) {
  return format(
      "expected {{ clientId, secret, namespaces, advertiseUrl, headroom, draining, challenge, "
      "challengeValue, "
      "instances?, prevSessionId?{} }}",
      hostname_aware ? ", hostname, env?, envs?, takeover?, epoch?" : "");
}

}  // namespace

Request Registration::probe() const {
  return {.method = "GET",
          .target = advertise_url.target_with("/_pinned/challenge?challenge=" + percent_encode(challenge)),
          .headers = {{"Pinboard-Proxy-Secret", secret}}};
}

bool Registration::is_proved_by(const Response& answer) const {
  const auto body = json::parse(answer.body);
  return answer.status / 100 == 2 && body && json::string_at(*body, "value") == challenge_value;
}

std::expected<Registration, Response> parse_registration(std::string_view body, const Principal& principal,
                                                         bool hostname_aware) {
  const auto document = json::parse(body);
  if (!document) return refusal(400, "invalid json");

  bool valid = true;
  const Fields fields(*document, valid);
  Registration call = read_registration(fields);
  const Binding binding = read_binding(fields);

  for (const std::string& ns : call.namespaces) {
    if (!allows(principal.namespaces, ns)) return refusal(403, "namespace not allowed: " + ns);
  }
  if (const auto url = fields.text("advertiseUrl")) {
    if (const auto complaint = check_url(*url, principal)) return refusal(403, *complaint);
  }
  if (hostname_aware) {
    if (const auto complaint = check_binding_claim(call, binding, principal)) return refusal(403, *complaint);
  }
  if (!valid || !fits_schema(call, binding)) return refusal(400, expected_shape(hostname_aware));
  if (const auto complaint = check_values(call, binding, hostname_aware)) return refusal(400, *complaint);

  call.account = principal.account;
  call.advertise_url.target = call.advertise_url.target_with("");
  call.hostname = binding.hostname.value_or("");
  call.takeover = binding.takeover.value_or(call.takeover);
  for (const std::string& ns : call.namespaces) call.envs[ns] = binding.env_for(ns).value_or("");
  return call;
}

}  // namespace pillion::sandbox
