#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "os/loop.hpp"

/// Both ends of systemd's sd_notify protocol.
namespace pillion::os {

/// Sends "NAME=value" lines to the socket at `address`. Never blocks.
Result<> send_notification(const std::string& address, std::string_view message);

/// A NOTIFY_SOCKET for one child.
class NotifyListener {
 public:
  static Result<std::unique_ptr<NotifyListener>> open(Loop& loop, uid_t child_uid,
                                                      std::function<void()> on_ready);
  NotifyListener(Loop& loop, Fd socket, std::string address, uid_t child_uid, std::function<void()> on_ready);

  const std::string& address() const { return address_; }

 private:
  void receive();

  std::string address_;
  uid_t child_uid_;
  std::function<void()> on_ready_;
  Watch watch_;
};

}  // namespace pillion::os
