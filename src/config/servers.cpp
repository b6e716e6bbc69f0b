#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/file.hpp"
#include "base/text.hpp"
#include "config/environment.hpp"
#include "config/headers.hpp"
#include "config/names.hpp"
#include "config/paths.hpp"
#include "config/steps.hpp"

namespace pillion::config {
namespace {

class ServerRules {
 public:
  ServerRules(const Request& request, const Sources& sources, Draft& draft, Problems& problems)
      : request_(request), sources_(sources), draft_(draft), config_(draft.config), problems_(problems) {}

  void apply() {
    settle_core();
    settle_pinboard(find_namespaces());
    settle_otlp();
    check_ca_file();
  }

 private:
  bool has(std::string_view key) const { return sources_.globals.contains(key); }

  void complain(std::string_view key, std::string_view message) {
    problems_.add(sources_.globals.at(key).origin, message);
  }

  /// The ways to set it, for a cure.
  std::string ways(std::string_view key) const {
    const Setting& setting = *find_setting(key, false);
    const std::string_view folder = variable(request_.environment, "CREDENTIALS_DIRECTORY");
    std::string credential;
    if (!setting.credential.empty()) {
      credential = folder.empty() || is_nested(request_.environment)
                       ? format(", or give a systemd credential {}", setting.credential)
                       : format(", or put it in {}", absolute_path(setting.credential, folder));
    }
    return format("{} or {}{}", setting.secret_variable.empty() ? setting.variable : setting.secret_variable,
                  request_.mode == Mode::up && sources_.format == Format::toml ? std::string(key)
                                                                               : format("--{}", setting.flag),
                  credential);
  }

  void settle_core() {
    Core& core = draft_.core;
    if (!has("core.url") || !draft_.core_enabled) return;
    if (!settle_secret("core.token_file", core.token)) {
      // The Pillion above passes its URL on, but never its token.
      if (is_nested(request_.environment) && sources_.globals.at("core.url").source == Source::variable)
        return;
      complain("core.url", format("Core needs a worker token; set {}", ways("core.token_file")));
    }
    constexpr std::string_view password = "core.operator_password_file";
    if (has("core.operator_user")) {
      if (!settle_secret(password, core.operator_password)) {
        complain("core.operator_user", format("the operator needs a password; set {}", ways(password)));
      }
    } else if (has(password)) {
      complain(password, format("a password needs its operator; set {}", ways("core.operator_user")));
    }
    if (core.host.empty()) core.host = host_name();
    config_.core = core;
  }

  /// For each, the position of the process that serves it.
  using Namespaces = std::map<std::string, std::size_t>;

  Namespaces find_namespaces() {
    Namespaces served;
    for (std::size_t at = 0; at < config_.processes.size(); ++at) {
      for (const std::string& space : config_.processes[at].namespaces) {
        const std::size_t first = served.emplace(space, at).first->second;
        if (first == at) continue;
        problems_.add(sources_.processes[at].origin_of("namespaces"),
                      format("{} serves {} too; give each process its own, or use replicas",
                             config_.processes[first].name, space));
      }
    }
    return served;
  }

  void settle_pinboard(const Namespaces& served) {
    if (!has("pinboard.url")) return refuse_per_id();
    if (served.empty() && !config_.processes.empty()) {
      const auto tried = [](const ProcessValues& process) { return process.values.contains("namespaces"); };
      if (sources_.globals.at("pinboard.url").source == Source::flag &&
          std::ranges::none_of(sources_.processes, tried)) {
        complain("pinboard.url",
                 format("there is nothing to register; add {}",
                        request_.mode == Mode::up ? "namespaces to a process" : "--namespace"));
      }
      return;
    }
    if (!settle_secret("pinboard.token_file", draft_.pinboard.token)) {
      complain("pinboard.url", format("Pinboard needs a worker token; set {}", ways("pinboard.token_file")));
    }
    check_hostname_fields();
    if (!served.empty()) check_servers(served);
    if (config_.admin_listen && config_.admin_listen->port != 0 &&
        config_.admin_listen->port == draft_.pinboard.listen.port) {
      complain("admin_listen", "Pinboard's requests come to this port; choose another");
    }
    config_.pinboard = draft_.pinboard;
  }

  void check_hostname_fields() {
    if (has("pinboard.hostname")) return;
    for (const std::string_view key :
         {"pinboard.env", "pinboard.envs", "pinboard.takeover", "pinboard.epoch"}) {
      if (!has(key) || (key == "pinboard.epoch" && draft_.pinboard.epoch == 0)) continue;
      complain(key, format("Pinboard takes this only with a hostname; set {}", ways("pinboard.hostname")));
    }
  }

  void refuse_per_id() {
    for (std::size_t at = 0; at < config_.processes.size(); ++at) {
      if (!config_.processes[at].is_per_id() || request_.mode == Mode::shim) continue;
      problems_.add(
          sources_.processes[at].origin_of("instances"),
          format("with per-id only Pinboard's requests start a child; set {}", ways("pinboard.url")));
    }
  }

  void check_servers(const Namespaces& served) {
    const Pinboard& pinboard = draft_.pinboard;
    const auto is_served = [&](const std::string& space) { return served.contains(space); };
    if (!std::ranges::all_of(std::views::keys(pinboard.envs), is_served)) {
      const auto spaces = std::views::keys(served);
      complain("pinboard.envs", format("each key must be a namespace that is served here: {}",
                                       excerpt(join({spaces.begin(), spaces.end()}, ", "))));
    }
    const std::string path = pinboard.advertise_url.value_or(Url{}).target;
    if (const std::string first = path.substr(0, path.find('/', 1));
        is_served(first) || first == "/_pinned") {
      complain("pinboard.advertise_url",
               format("its path begins with {}, as requests do without it; choose another path", first));
    }
    for (std::size_t at = 0; at < config_.processes.size(); ++at) {
      const Process& process = config_.processes[at];
      if (process.namespaces.empty() || process.port != pinboard.listen.port) continue;
      problems_.add(sources_.processes[at].origin_of("port"),
                    format("Pillion itself takes Pinboard's requests on this port; choose another, or set {}",
                           ways("pinboard.listen")));
    }
  }

  void settle_otlp() {
    if (!has("otlp.url")) return;
    Otlp& otlp = config_.otlp.emplace(draft_.otlp);
    if (!otlp.url.target.ends_with("/v1/logs")) otlp.url.target += "/v1/logs";
    if (otlp.url.server.port == 4317) {
      problems_.warn(sources_.globals.at("otlp.url").origin,
                     "4317 is the usual port of OTLP over gRPC, and Pillion speaks HTTP; try 4318");
    }
    otlp.worker_name = draft_.core.worker_name;
    otlp.host = draft_.core.host.empty() ? host_name() : draft_.core.host;
    if (otlp.headers_file.empty()) return;
    auto headers = read_headers(otlp.headers_file);
    if (!headers) return complain("otlp.headers_file", headers.error().message);
    otlp.headers = std::move(*headers);
    std::ranges::copy(secrets_in(otlp.headers), std::back_inserter(config_.secrets));
  }

  /// False if nothing gives the secret. A variable's value and a file are checked alike.
  bool settle_secret(std::string_view key, SecretSource& secret) {
    Value given;
    if (const auto value = sources_.secrets.find(key); value != sources_.secrets.end()) {
      given = value->second;
      secret.value = trim(given.text());
    } else if (has(key)) {
      given = sources_.globals.at(key);
      if (secret.file.empty()) return true;  // The path was refused already.
    } else {
      const std::string_view credentials = variable(request_.environment, "CREDENTIALS_DIRECTORY");
      // The Pillion above passes the directory on for its children's own credentials.
      if (credentials.empty() || is_nested(request_.environment)) return false;
      const std::string path = absolute_path(find_setting(key, false)->credential, credentials);
      if (::access(path.c_str(), F_OK) != 0) return false;
      given.origin.name = "CREDENTIALS_DIRECTORY";
      secret.file = path;
    }
    const auto text = read_secret(secret);
    if (!text) problems_.add(given.origin, without_secrets(text.error().message, secret.file, given));
    // A pipe, as from a shell's <(...), cannot be read again.
    if (struct stat status{}; text && ::stat(secret.file.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
      secret = {.value = *text};
    }
    return true;
  }

  /// Takes the path out of a message, if it comes from a .env or looks like the token, given by mistake.
  static std::string without_secrets(std::string message, const std::string& path, const Value& given) {
    const std::string_view name = base_name(path);
    const bool hidden = given.source == Source::dotenv || name.starts_with("syn_") || name.starts_with("eyJ");
    if (hidden && !path.empty() && message.starts_with(path)) message.replace(0, path.size(), "the file");
    return path.empty() ? message : message + "; name a file that holds the secret";
  }

  /// SSL_CERT_FILE is set for other programs too, so a stale one matters only with TLS.
  void check_ca_file() {
    if (config_.ca_file.empty()) return;
    const auto has_tls = [](const auto& server) { return server && server->url.tls; };
    const bool tls = has_tls(config_.core) || has_tls(config_.pinboard) || has_tls(config_.otlp);
    const Source source = sources_.globals.at("ca_file").source;
    if (!tls && (source == Source::variable || source == Source::dotenv)) return;
    if (::access(config_.ca_file.c_str(), R_OK) == 0) return;
    complain("ca_file", fail_errno(source == Source::dotenv ? "the file" : config_.ca_file).error().message +
                            "; name a file of PEM certificates");
  }

  const Request& request_;
  const Sources& sources_;
  Draft& draft_;
  Config& config_;
  Problems& problems_;
};

}  // namespace

void resolve_servers(const Request& request, const Sources& sources, Draft& draft, Problems& problems) {
  ServerRules(request, sources, draft, problems).apply();
}

}  // namespace pillion::config
