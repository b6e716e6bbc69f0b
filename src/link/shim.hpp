#pragma once

#include <limits>
#include <list>
#include "link/channel.hpp"
#include "link/messages.hpp"
#include "supervise/unit.hpp"

namespace pillion::link {

/// The app container's end of the link. It offers its one Unit to whichever sidecar is listening, and keeps
/// what the next one will need: the lines that Core lacks, and the checkpoint. Call from the loop's thread.
class Shim {
 public:
  /// How long an ending shim waits for its lines to reach Core.
  static constexpr Duration hand_over_timeout = 10s;
  /// How long the command waits for a sidecar that is listening to say what it was ordered last.
  static constexpr Duration welcome_timeout = 2s;

  /// Begins to look for the sidecar, and opens the Unit's gate once that has answered or is not there.
  /// `id` is unlike any other shim's. The Unit and the context outlive the Shim.
  Shim(supervise::Context& context, supervise::Unit& unit, std::string id, OpenChannel connect);

  void announce_leaving();

  /// For when the process is over: calls `done` once the sidecar has no more need of this shim.
  void hand_over(std::function<void()> done);
  /// Warns, unless the sidecar has said that it has no more need.
  void say_unsent() const;

 private:
  void connect();
  void open_gate();
  void on_closed(const std::string& reason);
  bool on_frame(FrameKind kind, std::string_view payload);
  void obey(const SidecarMessage& message);
  void on_welcome(const Welcome& welcome);
  void answer();
  void release(logs::LineNumber upto);
  void send_lines(std::size_t backlog_limit,
                  logs::LineNumber upto = std::numeric_limits<logs::LineNumber>::max());
  Update present() const;
  void remember_missed_run();
  void send_status();
  void send(ShimMessage message);
  void complain(const std::string& problem);
  void finish();

  supervise::Context& context_;
  supervise::Unit& unit_;
  std::string id_;
  OpenChannel connect_;
  std::unique_ptr<logs::Reader> reader_;
  std::unique_ptr<instances::Host> host_;  ///< Null without namespaces.

  // Kept from one sidecar to the next.
  Offsets offsets_;
  state::Sections checkpoint_;
  logs::LineNumber released_ = 0;
  /// The ends of the runs that a schedule made while no sidecar listened, each with the end of its lines.
  std::list<std::pair<Update, logs::LineNumber>> missed_runs_;
  std::uint64_t ended_run_ = 0;
  bool leaving_ = false;
  bool has_farewell_ = false;
  std::function<void()> handed_over_;

  // Of one connection.
  std::unique_ptr<Channel> channel_;
  std::optional<Welcome> welcome_;
  logs::LineNumber next_line_ = 0;
  std::uint64_t answered_ = 0;

  unsigned failed_attempts_ = 0;
  std::string complaint_;
  std::array<Subscription, 2> subscriptions_;
  Timer retry_;
  Timer pump_;
  Timer stop_waiting_;  ///< For the Welcome.
  Timer give_up_;       ///< On the Farewell.
};

}  // namespace pillion::link
