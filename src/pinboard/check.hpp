#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "config/config.hpp"
#include "http/transport.hpp"

/// For `pillion doctor`. Nothing here makes a session or disturbs a running worker.
namespace pillion::pinboard {

/// The URL that a worker with these settings advertises. Blocks for as long as DNS does.
Result<std::string> find_advertised_url(const config::Pinboard& settings);

/// Asks whether the URL is a Pinboard's, and whether the token may register these namespaces at this
/// advertised URL. An error says what to change. `done` is called once, perhaps before this returns.
void check_access(http::Transport& transport, const config::Pinboard& settings,
                  const std::vector<std::string>& namespaces, const std::string& advertised_url,
                  std::function<void(Result<>)> done);

}  // namespace pillion::pinboard
