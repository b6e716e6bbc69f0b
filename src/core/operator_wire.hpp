#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/wire.hpp"

/// The three calls of Core's operator API that opening a run takes.
namespace pillion::core {

/// A logged-in operator's cookies.
struct Session {
  std::string id{};
  std::string csrf{};
};

/// One process as an operator sees it.
struct Listed {
  std::int64_t id = 0;
  supervise::State state = supervise::State::idle;
  bool has_command = false;  ///< One that its worker has not acked.
};

using Listing = std::map<std::string, Listed, std::less<>>;

http::Request login_request(const config::Core& worker, std::string_view password);
Result<Session> read_login(const http::Outcome& outcome);

http::Request listing_request(const config::Core& worker, const Session& session);
/// The processes of this worker, by name.
Result<Listing> read_listing(const http::Outcome& outcome, std::string_view worker_name);

http::Request start_request(const config::Core& worker, const Session& session, const Listed& process);

}  // namespace pillion::core
