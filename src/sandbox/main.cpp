#include <sys/resource.h>
#include <sysexits.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "os/random.hpp"
#include "sandbox/net/server.hpp"
#include "sandbox/say.hpp"

namespace pillion::sandbox {
namespace {

std::uint64_t random_seed() { return parse_integer<std::uint64_t>(os::random_hex(8), 16).value_or(0); }

/// A forwarded stream takes two descriptors.
void raise_descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

/// Valid shell, so that a script can source it.
std::string greeting(const World& world, const std::string& page_url) {
  const CoreModel::Options& core = world.core.options;
  return format(
      "# The sandbox's page is at {}\n"
      "# To point Pillion at the sandbox:\n"
      "export SYNAPSYS_CORE_URL={}\n"
      "export SYNAPSYS_CORE_TOKEN={}\n"
      "export PILLION_CORE_OPERATOR_USER={}\n"
      "export PILLION_CORE_OPERATOR_PASSWORD={}\n"
      "export PINBOARD_URL={}\n"
      "export PINBOARD_WORKER_TOKEN={}\n",
      page_url, world.core_endpoint.url, core.token, core.operator_user, core.operator_password,
      world.pinboard_endpoint.url, PinboardModel::default_token);
}

void declare_flags(CLI::App& app, ServerOptions& server, World& world) {
  const auto port = [&](const char* flag, std::optional<std::uint16_t>& value, const char* help) {
    app.add_option(flag, value, help)->option_text("PORT")->check(CLI::Range(0, 65535));
  };
  port("--port", server.page_port, "For the page and the fault API [7700, or any if that is busy]");
  port("--core-port", server.core_port, "For Core [7701, or any if that is busy]");
  port("--pinboard-port", server.pinboard_port, "For Pinboard [7702, or any if that is busy]");

  const auto file = [&](const char* flag, std::string& value, const char* help) {
    return app.add_option(flag, value, help)->option_text("FILE")->check(CLI::ExistingFile);
  };
  auto* cert = file("--tls-cert", server.tls_cert, "Serve Core over HTTPS with this PEM certificate chain");
  auto* key = file("--tls-key", server.tls_key, "The certificate's private key");
  cert->needs(key);
  key->needs(cert);

  app.add_flag_callback(
      "--no-operator-auth", [&] { world.core.options.operator_auth = false; },
      "Core's operator API needs no login");

  const auto set_line_cost = [&](const std::string& text) {
    const auto cost = parse_duration(text);
    if (!cost) throw CLI::ValidationError("--line-cost", cost.error().message);
    if (*cost > WriteOptions::highest_line_cost)
      throw CLI::ValidationError("--line-cost", "it must be 1s or less");
    world.core_writes.line_cost = *cost;
  };
  app.add_option_function<std::string>("--line-cost", set_line_cost,
                                       "How long each log line holds Core's write lock [0s]")
      ->option_text("DURATION");
  app.add_flag("--roll-back", world.core_writes.roll_back, "Core drops a slow beat whose client hangs up");

  const auto set_lease = [&](const std::string& text) {
    const auto lease = parse_duration(text);
    if (!lease) throw CLI::ValidationError("--lease", lease.error().message);
    if (*lease < 1ms) throw CLI::ValidationError("--lease", "it must be 1ms or more");
    world.pinboard.options.lease = *lease;
  };
  app.add_option_function<std::string>("--lease", set_lease, "Pinboard's lease [15s]")
      ->option_text("DURATION");
  app.add_flag("--hostname-aware", world.pinboard.options.hostname_aware,
               "Run Pinboard in hostname-aware mode");
  app.set_version_flag("--version", format("pillion-sandbox {}", version()));
}

int run(int argc, char** argv) {
  World world{.core = CoreModel(random_seed()),
              .pinboard = PinboardModel(random_seed()),
              .started = std::chrono::system_clock::now()};
  ServerOptions options;
  CLI::App app("Stand-ins for Synapsys Core and Pinboard on 127.0.0.1, to try or test Pillion.",
               "pillion-sandbox");
  declare_flags(app, options, world);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    say(format("{}; see pillion-sandbox --help", error.what()));
    return EX_USAGE;
  }

  raise_descriptor_limit();
  const auto served = serve(world, options, [&](const std::string& page_url) {
    std::ignore = write_all(STDOUT_FILENO, greeting(world, page_url));
  });
  if (!served) say(served.error().message);
  return served ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace pillion::sandbox

int main(int argc, char** argv) try {
  return pillion::sandbox::run(argc, argv);
} catch (const std::exception& error) {
  pillion::sandbox::say(error.what());
  return EXIT_FAILURE;
}
