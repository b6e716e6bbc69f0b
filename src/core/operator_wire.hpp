#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/wire.hpp"

/// The three calls of Core's operator API that opening a run takes.
namespace pillion::core {

/// A logged-in operator's cookies. There are none if Core's authentication is off.
struct Session {
  std::string id{};
  std::string csrf{};
};

/// One process as an operator sees it.
struct Listed {
  std::int64_t id = 0;
  supervise::State state = supervise::State::idle;
  Token token{};
  bool has_command = false;  ///< One that its worker has not acked.
};

using Listing = std::map<std::string, Listed, std::less<>>;

http::Request login_request(const config::Core& worker, std::string_view password);
Result<Session> read_login(const http::Outcome& outcome);

/// Core keeps every process that it ever had, so it is asked for those that match the worker's name, a page
/// at a time, from 1.
http::Request listing_request(const config::Core& worker, const Session& session, unsigned page);

struct Page {
  Listing processes{};  ///< Those of this worker.
  bool is_full = false;
  std::int64_t first_id = 0;  ///< Of any worker's.
};
Result<Page> read_page(const http::Outcome& outcome, std::string_view worker_name);

http::Request start_request(const config::Core& worker, const Session& session, const Listed& process);

}  // namespace pillion::core
