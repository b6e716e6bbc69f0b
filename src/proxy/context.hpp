#pragma once

#include <string>
#include <vector>

#include "http/listener.hpp"
#include "proxy/exchange.hpp"
#include "proxy/pool.hpp"
#include "proxy/queues.hpp"

namespace pillion::proxy {

/// Strings that keep their memory from one request to the next, and belong to no connection in between.
class SpareStrings {
 public:
  std::string take() {
    if (spares_.empty()) return {};
    std::string text = std::move(spares_.back());
    spares_.pop_back();
    return text;
  }

  /// Leaves `text` empty and without memory.
  void put_back(std::string& text) {
    std::string spare;
    spare.swap(text);
    spare.clear();
    const bool worth_keeping = spare.capacity() > text.capacity() && spare.capacity() <= size_limit;
    if (worth_keeping && spares_.size() < count_limit) spares_.push_back(std::move(spare));
  }

 private:
  static constexpr std::size_t size_limit = 8192;
  static constexpr std::size_t count_limit = 128;

  std::vector<std::string> spares_;
};

struct Timeouts {
  http::ClientTimeouts client{};
  Duration connect = 30s;  ///< For room in a child's listen backlog.
  /// For an idle connection to a child. Shorter than any common server's own limit, so that the two
  /// seldom race, and because a child that serves one connection at a time waits this long for the next.
  Duration pooled = 900ms;
};

/// Who connects to a front door.
enum class Clients {
  pinboard,
  anybody,  ///< So the child is told who it was.
};

/// What the exchanges of one front door share.
struct Context {
  Router& router;
  Timeouts timeouts;
  Clients clients;
  ConnectionPool pool;
  BacklogQueues queues{};
  SpareStrings spares{};
  std::string output{};  ///< For one write.
  http::Listener listener;
};

}  // namespace pillion::proxy
