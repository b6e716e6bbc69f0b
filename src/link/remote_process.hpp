#pragma once

#include <deque>

#include "core/memo.hpp"
#include "instances/host.hpp"
#include "link/frames.hpp"
#include "link/messages.hpp"
#include "logs/hub.hpp"

namespace pillion::link {

/// In the sidecar: the process of whichever shim has this name, with its Host and the keeper of its memo.
/// It outlasts its shims, so that Core hears of a container that vanished. Call from the loop's thread.
class RemoteProcess final : public supervise::Process, public instances::Host, public core::MemoKeeper {
 public:
  RemoteProcess(Scheduler& scheduler, logs::Hub& hub, const Hello& first);

  /// Welcomes a shim, with the numbers filled in. The stream must last until `detach`.
  void attach(FrameStream& stream, const Hello& hello, Welcome welcome);
  /// A run that was not over is failed from now on.
  void detach(std::string_view reason);
  bool attached() const { return stream_ != nullptr; }

  // From the shim. Each is false if it makes no sense.
  bool on_lines(std::string_view payload);
  bool on_report(std::string_view payload);
  bool on_update(const Update& update);
  bool on_done(const Done& done);

  const config::Process& spec() const override { return spec_; }
  const supervise::Status& status() const override { return status_; }
  logs::Lines& lines() override { return lines_; }
  void start(supervise::Origin origin, Started started) override;
  void stop(supervise::Origin origin) override;
  void restart(std::string_view reason) override { send(Restart{std::string(reason)}); }
  void signal(int number) override { send(Signal{number}); }
  void drained() override { send(Drained{}); }

  void order(instances::Order order) override;
  void listen(std::function<void(const instances::Report&)> listener) override {
    listener_ = std::move(listener);
  }

  std::string recall() const override { return memo_; }
  void keep(std::string memo, std::function<void(const Result<>&)> kept) override;

 private:
  /// The sidecar's copy of the lines. While a shim is attached, only the shim numbers new ones.
  class Mirror final : public logs::Lines {
   public:
    Mirror(RemoteProcess& owner, logs::Lines& copy);

    logs::LineNumber end() const override { return copy_.end(); }
    std::unique_ptr<logs::Reader> open_reader() override;
    void skip_to(logs::LineNumber number) override;
    void note(logs::Source source, std::string_view text) override;

    logs::LineNumber released = 0;

   private:
    RemoteProcess& owner_;
    logs::Lines& copy_;
    std::unique_ptr<logs::Reader> reader_ = copy_.open_reader();
    Subscription subscription_;
  };

  bool import(std::string_view payload);
  supervise::Status translate(const Update& update) const;
  void send(SidecarMessage message);
  void publish(supervise::Status status);

  Scheduler& scheduler_;
  logs::Hub& hub_;
  config::Process spec_;
  supervise::Status status_;
  Mirror lines_;
  std::string memo_;
  std::function<void(const instances::Report&)> listener_;

  std::string shim_id_;
  Offsets offsets_;
  logs::LineNumber next_line_ = 0;  ///< In the shim's numbers.

  FrameStream* stream_ = nullptr;
  std::uint64_t stops_sent_ = 0;
  /// Lines wait here for the connection's first status, which says what run they belong to.
  std::optional<std::vector<std::string>> backlog_;
  std::size_t backlog_bytes_ = 0;
  std::deque<Started> unanswered_;
  Timer answer_alone_;
};

}  // namespace pillion::link
