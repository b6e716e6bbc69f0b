#pragma once

#include <memory>
#include <optional>

#include "instances/hosted.hpp"
#include "link/frames.hpp"
#include "link/messages.hpp"

namespace pillion::link {

/// The app container's end of the link. It offers its one process to whichever sidecar is listening, and
/// keeps what the next one will need: the lines that Core lacks, and the memo. Call from the loop's thread.
class Shim {
 public:
  /// How long an ending shim waits for its lines to reach Core.
  static constexpr Duration hand_over_patience = 10s;

  Shim(os::Loop& loop, const std::string& directory);

  /// Begins to look for the sidecar. Both arguments outlive the Shim.
  void serve(instances::Hosted& hosted, supervise::Context& context);

  void announce_leaving();

  /// For when the process is over: calls `done` once the sidecar has no more need of this shim.
  void hand_over(std::function<void()> done);

 private:
  void connect();
  void on_closed(const std::string& reason);
  bool on_frame(FrameKind kind, std::string_view payload);
  void obey(const SidecarMessage& message);
  void on_welcome(const Welcome& welcome);
  void on_keep(const Keep& keep);
  void release(logs::LineNumber upto);
  void send_lines(std::size_t backlog_limit);
  void send_status();
  void send(ShimMessage message);
  void complain(const std::string& problem);
  void finish();

  os::Loop& loop_;
  std::string socket_;
  std::string id_;
  supervise::Managed* process_ = nullptr;
  std::unique_ptr<logs::Reader> reader_;
  instances::Host* host_ = nullptr;
  supervise::Context* context_ = nullptr;

  // Kept from one sidecar to the next.
  Offsets offsets_;
  std::string memo_;
  logs::LineNumber released_ = 0;
  bool leaving_ = false;
  std::function<void()> handed_over_;

  // Of one connection.
  std::unique_ptr<FrameStream> stream_;
  std::optional<Welcome> welcome_;
  logs::LineNumber next_line_ = 0;
  std::uint64_t stops_heard_ = 0;

  unsigned failed_attempts_ = 0;
  std::string complaint_;
  Subscription status_changes_;
  Subscription new_lines_;
  Timer retry_;
  Timer pump_;
  Timer give_up_;
};

}  // namespace pillion::link
