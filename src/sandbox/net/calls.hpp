#pragma once

#include <list>

#include "sandbox/net/connection.hpp"
#include "sandbox/net/write_lock.hpp"
#include "sandbox/world.hpp"

namespace pillion::sandbox {

/// Takes each call to Core or to Pinboard's registry through the faults to its model, and records it.
class Calls {
 public:
  explicit Calls(World& world) : world_(world) {}

  /// No response means that the connection is to be closed without one.
  Task<std::optional<Response>> answer(Service service, const Request& request, Connection& client);

 private:
  struct OpenBeat {
    const Request* request;
    Connection* client;
  };

  Task<std::optional<Response>> apply(const Fault& fault, Service service, const Request& request,
                                      Connection& client);
  Task<bool> hold(const Fault& fault, const Request& request, Connection& client) const;
  Task<std::optional<Response>> handle(Service service, const Request& request, Connection& client);
  Task<std::optional<Response>> handle_core(const Request& request, Connection& client);
  Task<bool> spend_line_cost(std::int64_t lines, Connection& client) const;
  Task<Response> handle_pinboard(const Request& request);
  std::string client_id_in(const Request& request) const;
  void count_beats_in_flight(const Request& beat);

  World& world_;
  std::list<OpenBeat> open_beats_;
  WriteLock write_lock_;
};

}  // namespace pillion::sandbox
