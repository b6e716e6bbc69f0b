#include "cli/top/exchange.hpp"

#include <unistd.h>

#include <array>

#include "base/file.hpp"
#include "base/text.hpp"
#include "os/socket.hpp"

namespace pillion::cli::top {

Exchange::Exchange(os::Loop& loop, const std::string& socket, std::string_view method,
                   std::string_view target, std::function<void(int)> on_end, std::function<void()> on_more)
    : on_more_(std::move(on_more)), end_(loop, [this, on_end = std::move(on_end)] { on_end(status_); }) {
  auto connection = os::connect_unix(socket);
  if (!connection ||
      !write_all(connection->get(), format("{} {} HTTP/1.0\r\nHost: localhost\r\n\r\n", method, target))) {
    end_.soon();
    return;
  }
  watch_.emplace(loop, std::move(*connection), [this] { read(); }).want_read(true);
}

void Exchange::read() {
  std::array<char, 65536> buffer{};
  const ssize_t count = ::read(watch_->fd(), buffer.data(), buffer.size());
  if (count < 0 && errno == EAGAIN) return;
  if (count <= 0) {
    watch_.reset();
    return end_.soon();
  }
  body.append(buffer.data(), count);
  if (status_ == 0) {
    const std::size_t end = body.find("\r\n\r\n");
    if (end == std::string::npos) return;
    status_ = parse_integer<int>(body.substr(body.find(' ') + 1, 3)).value_or(500);
    body.erase(0, end + 4);
  }
  on_more_();
}

}  // namespace pillion::cli::top
