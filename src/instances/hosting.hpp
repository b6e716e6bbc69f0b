#pragma once

#include <memory>

#include "instances/host.hpp"
#include "supervise/table.hpp"

namespace pillion::instances {

/// The right kind of Host for the Unit's present settings, or null if it has no namespaces.
std::unique_ptr<Host> make_host(supervise::Context& context, supervise::Unit& unit);

/// Keeps a Host for each Unit of a Table that has namespaces. A Unit keeps them for as long as its children
/// do, so that those are drained when a reload takes them away.
class Hosting {
 public:
  /// `attach` is given each new Host, and `detach` is called before one is destroyed.
  Hosting(supervise::Context& context, const supervise::Table& table,
          std::function<void(supervise::Unit&, Host&)> attach, std::function<void(supervise::Unit&)> detach);

  /// Call when a Unit is added, has changed or has been removed.
  void follow(supervise::Unit& unit);

 private:
  struct Hosted {
    config::Process spec;  ///< As Pinboard was told it.
    std::unique_ptr<Host> host;
  };

  void take_up(supervise::Unit& unit);

  supervise::Context& context_;
  const supervise::Table& table_;
  std::function<void(supervise::Unit&, Host&)> attach_;
  std::function<void(supervise::Unit&)> detach_;
  std::map<const supervise::Unit*, Hosted> hosted_;
};

}  // namespace pillion::instances
