#include "config/env_table.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "config/limits.hpp"

namespace pillion::config {
namespace {

/// A TOML table has no order, so a key is expanded when another first needs it.
class EnvTable {
 public:
  EnvTable(const Process& process, const Environment& from_files, const Environment& outer, std::size_t& room)
      : process_(process),
        from_files_(from_files),
        outer_(outer),
        room_(room),
        port_(std::to_string(process.port.value_or(0))) {}

  ExpandedTable run() {
    for (const auto& [name, text] : process_.env) {
      if (room_ > 0) value_of(name, text);
    }
    std::erase_if(done_,
                  [](const auto& entry) { return !entry.second && entry.second.error().message.empty(); });
    return std::move(done_);
  }

 private:
  const Result<Expanded>& value_of(const std::string& name, std::string_view text) {
    if (const auto known = done_.find(name); known != done_.end()) return known->second;
    under_way_.push_back(name);
    auto value = expand(text, Syntax::toml, [this](std::string_view other) { return look_up(other); }, room_);
    under_way_.pop_back();
    return done_.emplace(name, std::move(value)).first->second;
  }

  Result<std::optional<ExpandedView>> look_up(std::string_view name) {
    if (name == "PORT" && process_.port) return ExpandedView{port_};
    if (name == "PORT" && port_is_chosen_later()) {
      return fail("the port is chosen only when a child starts; {}use $PORT in the command",
                  process_.instances == Instances::per_id ? "" : "set port, or ");
    }
    if (const auto other = process_.env.find(name); other != process_.env.end() && name != under_way_.back())
      return look_up_key(other->first, other->second);
    if (const auto found = from_files_.find(name); found != from_files_.end())
      return ExpandedView{found->second};
    if (const auto found = outer_.find(name); found != outer_.end())
      return view_of_variable(name, found->second);
    return std::nullopt;
  }

  Result<std::optional<ExpandedView>> look_up_key(const std::string& name, std::string_view text) {
    if (const auto first = std::ranges::find(under_way_, name); first != under_way_.end()) {
      return fail("the references form a cycle: {} -> {}; write one of these values out",
                  excerpt(join({first, under_way_.end()}, " -> ")), excerpt(name));
    }
    if (under_way_.size() > limits::nesting)
      return fail("references lead through more keys than the limit of {}", limits::nesting);
    const auto& value = value_of(name, text);
    if (!value) return std::unexpected(Error{});  // That key has the message.
    return ExpandedView{value->value, value->secret};
  }

  /// With namespaces and no port, the process's own PORT variable names the port, or else a free one is
  /// taken.
  bool port_is_chosen_later() const {
    if (process_.namespaces.empty()) return false;
    return process_.instances == Instances::per_id ||
           (!process_.env.contains("PORT") && !from_files_.contains("PORT"));
  }

  const Process& process_;
  const Environment& from_files_;
  const Environment& outer_;
  std::size_t& room_;
  std::string port_;
  std::vector<std::string> under_way_;
  ExpandedTable done_;
};

}  // namespace

ExpandedTable expand_env_table(const Process& process, const Environment& from_files,
                               const Environment& outer, std::size_t& room) {
  return EnvTable(process, from_files, outer, room).run();
}

}  // namespace pillion::config
