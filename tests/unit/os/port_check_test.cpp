#include "os/port_check.hpp"

#include <doctest/doctest.h>

#include "os/socket.hpp"

namespace pillion::os {

TEST_CASE("a stranger's listener is noticed however the loopback address is written") {
  const Fd listener = listen_tcp({"127.0.0.1", 0}).value();
  const std::uint16_t port = local_address(listener.get()).value().numeric().port;
  for (const std::string host : {"127.0.0.1", "localhost", "::ffff:127.0.0.1", "::ffff:7f00:1"}) {
    CAPTURE(host);
    CHECK(PortCheck().check({host, port}, [] { return std::vector{Pid{::getpid()}}; }));
    CHECK_FALSE(PortCheck().check({host, port}, [] { return std::vector<Pid>(); }));
  }
}

}  // namespace pillion::os
