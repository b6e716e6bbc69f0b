#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "os/loop.hpp"

/// Both ends of systemd's sd_notify protocol.
namespace pillion::os {

struct Notification {
  std::string text{};             ///< "NAME=value" lines.
  std::vector<Fd> descriptors{};  ///< For systemd to store, or to close as a sign that it has read this far.
};

/// Sends to the socket at `address`. Never blocks.
Result<> send_notification(const std::string& address, const Notification& notification);

/// A NOTIFY_SOCKET for one child.
class NotifyListener {
 public:
  using Receiver = std::function<void(Notification)>;

  static Result<std::unique_ptr<NotifyListener>> open(Loop& loop, uid_t child_uid, Receiver receiver);
  NotifyListener(Loop& loop, Fd socket, std::string address, uid_t child_uid, Receiver receiver);

  const std::string& address() const { return address_; }

  /// Passes on what has arrived, without waiting for the loop.
  void receive_waiting();

 private:
  bool receive();

  std::string address_;
  uid_t child_uid_;
  Receiver receiver_;
  Watch watch_;
};

}  // namespace pillion::os
