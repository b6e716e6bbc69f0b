#include "cli/control_client.hpp"

#include <filesystem>

#include "base/file.hpp"
#include "base/json.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "os/lock.hpp"
#include "os/socket.hpp"

namespace pillion::cli {
namespace {

/// The running Pillion bounds each command; a followed log has no end.
constexpr Duration unbounded = 20 * 24h;

bool in_one_folder(const std::string& file, const std::string& other) {
  std::error_code ignored;
  return parent_directory(file) == parent_directory(other) ||
         std::filesystem::equivalent(parent_directory(file), parent_directory(other), ignored);
}

bool is_meant(const std::string& file, const config::Location& location) {
  return (location.file.empty() || in_one_folder(file, location.file)) &&
         (location.file_name.empty() || location.file_name == base_name(file));
}

}  // namespace

Result<config::Location> locate(const Arguments& arguments) {
  return config::locate(arguments.flags, config::current_environment(), arguments.value("file"));
}

std::string query_for(const std::vector<std::string>& names, bool all) {
  std::string query = all ? "all=true&" : "";
  for (const std::string& name : names) query += format("name={}&", percent_encode(name));
  return query;
}

Result<ControlClient> ControlClient::find(const Arguments& arguments) {
  const auto location = locate(arguments);
  return location ? find(*location) : std::unexpected(location.error());
}

Result<ControlClient> ControlClient::find(const config::Location& location) {
  std::string stranger;
  for (const std::string& path : location.sockets) {
    const auto connection = os::connect_unix(path);
    if (!connection && connection.error().code == EACCES) {
      return fail("{}; only the user who runs that Pillion, or root, may control it",
                  connection.error().message);
    }
    const auto peer = connection ? os::peer_credentials(connection->get()) : std::nullopt;
    if (!peer) continue;
    ControlClient client(path, *peer);
    if (location.file.empty() && location.file_name.empty()) return client;
    // Two projects' folders may have one name, and a system service answers where no other does.
    const auto file = client.get("/file");
    if (!file) return std::unexpected(file.error());
    if (file->empty() || is_meant(*file, location)) return client;
    stranger = format("no Pillion is running {}; the one at {} runs {}",
                      location.file.empty() ? location.file_name : location.file, path, *file);
  }
  os::wake_lock_holder(
      location.state_dir);  // One may be running that has not noticed the loss of its socket.
  if (!stranger.empty()) return std::unexpected(Error{stranger, ENOENT});
  return std::unexpected(
      Error{format("no running Pillion was found at {}; run this in the project's folder (`cd` to it again "
                   "if it is a link that has moved), or name the socket with --socket",
                   join(location.sockets, " or ")),
            ENOENT});
}

Result<std::string> ControlClient::get(const std::string& target,
                                       const http::Connection::Receiver& receiver) const {
  return exchange({.target = target, .timeout = receiver ? unbounded : Duration(10s)}, receiver);
}

Result<std::string> ControlClient::post(const std::string& target) const {
  return exchange({.method = "POST", .target = target, .timeout = unbounded}, {});
}

void ControlClient::warn_of_changed_files(const std::string& query) const {
  const auto answer = json::parse(get("/env-files?" + query).value_or(""));
  if (!answer) return;
  for (const json::Value& file : json::array_at(*answer, "files").value_or(std::span<const json::Value>())) {
    const std::string path(json::string_at(file, "path").value_or(""));
    const std::string stamp = file_stamp(path);
    if (stamp.empty() || stamp == json::string_at(file, "stamp")) continue;
    log::warning("{} has changed since it was read, and the old values still hold; {}", printable(path),
                 json::bool_at(*answer, "can_reload") == true ? "`pillion reload` applies the new ones"
                                                              : "restart Pillion to apply the new ones");
  }
}

Result<std::string> ControlClient::exchange(const http::Request& request,
                                            const http::Connection::Receiver& receiver) const {
  auto socket = os::connect_unix(path_);
  if (!socket && is_shortage(socket.error().code)) return std::unexpected(socket.error());
  http::Outcome outcome = http::failure_at(http::Failure::Stage::connect, {});
  if (socket)
    outcome = http::Connection(std::move(*socket), {.url = {.server = {"localhost", 80}}})
                  .exchange(request, receiver);
  if (!outcome) {
    return std::unexpected(Error{format("the Pillion at {} ended or stopped answering", path_), ECONNRESET});
  }
  if (!outcome->ok()) return fail("{}", trim(outcome->body));
  return std::move(outcome->body);
}

}  // namespace pillion::cli
