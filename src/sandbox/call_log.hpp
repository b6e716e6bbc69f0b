#pragma once

#include <deque>

#include "base/time.hpp"
#include "sandbox/model/message.hpp"

namespace pillion::sandbox {

/// The latest calls to one service, for tests to look at. Past a bound on their bytes, the oldest
/// lose their bodies; past a bound on their number, they are forgotten.
class CallLog {
 public:
  /// Gives the call's number, counted from 1.
  std::int64_t begin(const Request& request, Instant now);
  /// No response means that the connection was closed without one.
  void finish(std::int64_t number, const std::optional<Response>& response, Instant now);

  std::string json_after(std::int64_t number) const;

 private:
  struct Entry {
    Request request;
    std::size_t body_size;
    Instant arrived;
    std::optional<Instant> finished{};
    int status = 0;
    std::string reply{};
  };

  void trim();

  std::deque<Entry> calls_;
  std::int64_t forgotten_ = 0;
  std::int64_t stripped_ = 0;  ///< The calls up to this number have no bodies.
  std::size_t body_bytes_ = 0;
};

}  // namespace pillion::sandbox
