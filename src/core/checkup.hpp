#pragma once

#include <functional>
#include <string>

#include "config/config.hpp"
#include "http/transport.hpp"

namespace pillion::core {

/// The first thing that is wrong between Pillion and Core.
struct Fault {
  enum class Part { dns, tcp, tls, url, token, operator_login };

  Part part;
  std::string message;  ///< With its cure, where one is known.
};
constexpr auto names_of(Fault::Part) { return names("DNS", "TCP", "TLS", "URL", "token", "operator login"); }

/// What is to blame when a request gets no response.
Fault::Part part_for(const http::Failure& failure);

/// Checks the URL, the token and any operator credentials, without creating or disturbing a worker.
/// `done` is called once, later, unless the transport is destroyed first.
void check_up(http::Transport& transport, const config::Core& config,
              std::function<void(std::expected<void, Fault>)> done);

}  // namespace pillion::core
