#include <utility>

#include "base/exit_code.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/control_client.hpp"
#include "cli/output.hpp"
#include "core/checkup.hpp"
#include "core/health.hpp"
#include "http/client.hpp"
#include "http/server.hpp"
#include "os/random.hpp"
#include "os/socket.hpp"
#include "otlp/reply.hpp"
#include "otlp/request.hpp"
#include "pinboard/check.hpp"

namespace pillion::cli {
namespace {

/// Tries the way to Core and to Pinboard, and Pinboard's way back, without disturbing a running worker.
class Doctor {
 public:
  /// `running_status` is the status document of a Pillion that runs with this configuration, or empty.
  Doctor(const config::Config& config, std::string_view running_status)
      : config_(config), status_(json::parse(running_status)) {}

  /// Blocks, and prints each finding as it is made. Gives the exit status.
  int run() {
    for (const std::string& warning : config_.warnings) note("Settings", warning);
    ok("Pillion", status_ ? format("running, as pid {}", json::integer_at(*status_, "pid").value_or(0))
                          : "none is running with this configuration");
    config_.core ? examine_core(*config_.core) : ok("Core", "off");
    config_.pinboard ? examine_pinboard(*config_.pinboard) : ok("Pinboard", "off");
    if (config_.otlp) examine_otlp(*config_.otlp);
    return found_fault_ ? 1 : 0;
  }

 private:
  static void report(std::string_view mark, std::string_view subject, std::string_view text) {
    print(format("{:<5} {}: {}\n", mark, subject, printable(text)));
  }
  static void ok(std::string_view subject, std::string_view text) { report("ok", subject, text); }
  static void note(std::string_view subject, std::string_view text) { report("note", subject, text); }
  void fault(std::string_view subject, std::string_view text) {
    found_fault_ = true;
    report("FAIL", subject, text);
  }

  /// Turns the loop until what `begin` begins has called back.
  template <typename T>
  T await(const auto& begin) {
    std::optional<T> result;
    begin([&](T value) {
      result = std::move(value);
      loop_.stop();
    });
    if (!result) loop_.run();
    return std::move(*result);
  }

  http::Outcome get(http::Transport& transport, const std::string& target) {
    return await<http::Outcome>([&](auto done) { transport.send({.target = target}, done); });
  }

  void examine_core(const config::Core& core) {
    const auto transport = http::make_client(loop_, {.url = core.url,
                                                     .connect_timeout = core.connect_timeout,
                                                     .ca_file = config_.ca_file,
                                                     .use_proxy = true});
    const auto checked =
        await<std::expected<void, core::Fault>>([&](auto done) { core::check_up(*transport, core, done); });
    if (!checked) return fault(format("Core {}", name_of(checked.error().part)), checked.error().message);
    ok("Core", format("{} is healthy and accepts the token{}", core.url.text(),
                      core.operator_user.empty() ? "" : " and the operator's login"));
    if (const auto names = local_only(core); !names.empty()) {
      note("Core lines",
           format("those of {} stay local: {}", excerpt(join(names, ", ")), core::local_lines_advice));
    }
  }

  /// The processes whose lines Core cannot store: as they are, or else as they will be.
  std::vector<std::string> local_only(const config::Core& core) const {
    std::vector<std::string> names;
    if (const auto processes = status_ ? json::array_at(*status_, "processes") : std::nullopt) {
      for (const json::Value& process : *processes) {
        if (json::bool_at(process, "lines_stay_local") == true)
          names.emplace_back(json::string_at(process, "name").value_or(""));
      }
    } else if (core.operator_user.empty() && core.capture_console) {
      for (const config::Process& process : config_.processes) {
        if ((process.start == config::Start::now || !process.schedule.empty()) &&
            process.capture != config::Capture::none)
          names.push_back(process.name);
      }
    }
    return names;
  }

  void examine_otlp(const config::Otlp& settings) {
    const auto transport =
        http::make_client(loop_, {.url = settings.url, .ca_file = config_.ca_file, .use_proxy = true});
    const auto outcome = await<http::Outcome>(
        [&](auto done) { transport->send(otlp::export_request(settings.url, settings.headers, ""), done); });
    const otlp::Reply reply = otlp::read_reply(outcome, settings.headers, loop_.wall_time());
    reply.kind == otlp::Reply::Kind::accepted
        ? ok("OTLP", settings.url.text() + " accepts a request with no lines")
        : fault("OTLP", reply.message);
  }

  void examine_pinboard(const config::Pinboard& settings) {
    const auto transport =
        http::make_client(loop_, {.url = settings.url, .ca_file = config_.ca_file, .use_proxy = true});
    if (const auto reached = get(*transport, settings.url.target_with("/")); !reached) {
      return fault(format("Pinboard {}", name_of(core::part_for(reached.error()))), reached.error().message);
    }
    const auto advertised = pinboard::find_advertised_url(settings);
    if (!advertised) return fault(address_subject, advertised.error().message);

    std::vector<std::string> namespaces;
    for (const config::Process& process : config_.processes) {
      std::ranges::copy(process.namespaces, std::back_inserter(namespaces));
    }
    const auto access = await<Result<>>(
        [&](auto done) { pinboard::check_access(*transport, settings, namespaces, *advertised, done); });
    access ? ok("Pinboard", settings.url.text() + " accepts the token")
           : fault("Pinboard access", access.error().message);

    const json::Value* running = status_ ? json::find(*status_, "pinboard") : nullptr;
    running && running->IsObject() ? examine_worker(*running) : examine_way_back(settings, *advertised);
  }

  /// A running worker has had Pinboard's own probe, which says more than one from here.
  void examine_worker(const json::Value& health) {
    const std::string url(json::string_at(health, "advertised_url").value_or(""));
    const std::string error(json::string_at(health, "error").value_or(""));
    if (json::bool_at(health, "probed") == true) {
      ok(address_subject, "Pinboard has reached " + url);
    } else if (error.empty()) {
      note(address_subject, "untried, because the process has not been ready yet");
    }
    if (!error.empty()) fault("Pinboard registration", error);
    if (json::bool_at(health, "renews_by_registering") == true) {
      note("Pinboard renewal", "it refuses the renewal call, so Pillion renews by registering again");
    }
  }

  /// Listens as the worker would, and asks for itself at the advertised URL.
  void examine_way_back(config::Pinboard settings, const std::string& advertised) {
    settings.advertise_url.reset();
    const auto own = parse_url(pinboard::find_advertised_url(settings).value_or(advertised));
    const auto url = parse_url(advertised);
    if (!own || !url) return fault(address_subject, (own ? url : own).error().message);
    auto listener = os::listen_tcp(settings.listen.host.empty() ? own->server : settings.listen);
    if (!listener && listener.error().code == EADDRINUSE) {
      return note(address_subject, listener.error().message + "; that is right only if it is this worker");
    }
    if (!listener) return fault(address_subject, listener.error().message);

    const std::string nonce = os::random_hex(16);
    const http::Server server(loop_, std::move(*listener),
                              [&](const auto& request) { request->respond(200, "text/plain", nonce); });
    const auto answer = get(*http::make_client(loop_, {.url = *url, .ca_file = config_.ca_file}),
                            url->target_with("/_pinned/challenge"));
    if (answer && answer->body == nonce)
      return ok(address_subject, advertised + " leads here, from this host");
    fault(address_subject,
          format("{} does not lead to the address listened on ({}); correct --advertise-url or --listen",
                 advertised, answer ? "something else answers" : answer.error().message));
  }

  static constexpr const char* address_subject = "Pinboard advertised address";

  const config::Config& config_;
  Result<json::Document> status_;
  bool found_fault_ = false;
  os::Loop loop_;
};

}  // namespace

int doctor_command(const Arguments& arguments) {
  const auto config = config::load({.flags = arguments.flags,
                                    .environment = config::current_environment(),
                                    .file = arguments.operand(0),
                                    .needs_file = false},
                                   config::Missing::warning);
  if (!config) return complain(config.error(), exit_code::bad_configuration);
  std::signal(SIGPIPE, SIG_IGN);  // A server that hangs up is a finding.

  const auto location = config::locate(arguments.flags, config::current_environment(), config->file);
  const auto running = ControlClient::find(location.value_or(config::Location{}));
  return Doctor(*config, running ? running->get("/status").value_or("") : "").run();
}

}  // namespace pillion::cli
