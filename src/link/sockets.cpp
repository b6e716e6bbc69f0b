#include "link/sockets.hpp"

#include "base/file.hpp"
#include "link/frames.hpp"
#include "os/install.hpp"
#include "os/lock.hpp"

namespace pillion::link {
namespace {

std::string socket_in(const std::string& directory) { return directory + "/link.sock"; }

}  // namespace

OpenChannel dial(os::Loop& loop, const std::string& directory) {
  return [&loop, path = socket_in(directory)](Channel::Events events) -> Result<std::unique_ptr<Channel>> {
    auto socket = os::connect_unix(path);
    if (!socket) return std::unexpected(socket.error());
    return std::make_unique<FrameStream>(loop, std::move(*socket), std::move(events));
  };
}

Result<> Listener::open(const std::string& directory) {
  std::ignore = make_private_directories(directory);
  auto lock = os::lock_file(directory + "/link.lock");
  if (!lock && lock.error().code == EWOULDBLOCK) return fail("another sidecar is using {}", directory);
  if (!lock) return fail("cannot use the link's directory: {}", lock.error().message);
  lock_ = std::move(*lock);
  if (const auto installed = os::install_self(directory); !installed)
    return std::unexpected(installed.error());
  // The app may run as any user; who can reach the directory decides who can link.
  auto socket = os::listen_unix(socket_in(directory), 0666);
  if (!socket) return fail("cannot listen for shims: {}", socket.error().message);
  socket_ = std::move(*socket);
  return {};
}

void Listener::admit(os::Loop& loop, Sidecar& sidecar) {
  acceptor_.emplace(loop, std::move(socket_), [&loop, &sidecar](Fd socket) {
    sidecar.accept([&](Channel::Events events) {
      return std::make_unique<FrameStream>(loop, std::move(socket), std::move(events));
    });
  });
}

}  // namespace pillion::link
