#pragma once

#include <array>
#include <deque>
#include <memory>
#include <optional>

#include "base/scheduler.hpp"
#include "link/channel.hpp"

namespace pillion::test {

/// The way from one container's shims to the sidecar. As on a socket, what an end sent before it was closed
/// or destroyed still arrives. It must outlive its channels.
class FakeLink {
 public:
  FakeLink(Scheduler& scheduler, Duration latency) : scheduler_(scheduler), latency_(latency) {}

  /// Takes each connection. Empty while no sidecar listens.
  std::function<void(const link::OpenChannel&)> accept;
  /// The sidecar is about to read the first frame of a shim that still lives.
  std::function<void()> on_hello = [] {};
  /// The two ends have greeted each other, and each has read all that the other sent.
  std::function<void()> on_quiet = [] {};

  Result<std::unique_ptr<link::Channel>> dial(link::Channel::Events events) {
    if (!accept) return fail("connection refused");
    auto near = std::make_unique<End>(*this, std::move(events));
    accept([&](link::Channel::Events far_events) -> Result<std::unique_ptr<link::Channel>> {
      auto far = std::make_unique<End>(*this, std::move(far_events));
      far->awaits_hello = true;
      far->peer = near.get();
      near->peer = far.get();
      return far;
    });
    latest_ = near.get();
    return near;
  }

  /// Breaks the connection. What is on its way is lost.
  void cut() {
    if (!latest_) return;
    for (End* end : std::array{latest_, latest_->peer}) {
      if (end) end->close("the connection broke");
    }
  }

 private:
  class End final : public link::Channel {
   public:
    End(FakeLink& link, Events events)
        : link_(link),
          events_(std::move(events)),
          next_(link.scheduler_, [this] { receive(); }),
          closed_(link.scheduler_, [this] { std::function{events_.closed}(std::string(*reason_)); }) {}
    End(const End&) = delete;
    End& operator=(const End&) = delete;
    ~End() override {
      hang_up();
      if (link_.latest_ == this) link_.latest_ = nullptr;
    }

    void send(link::FrameKind kind, std::string_view payload) override {
      if (peer) peer->expect(kind, payload);
    }
    std::size_t backlog() const override { return 0; }
    void close(std::string reason) override {
      if (reason_) return;
      reason_ = std::move(reason);
      hang_up();
      next_.cancel();
      closed_.soon();
    }

    End* peer = nullptr;
    bool awaits_hello = false;

   private:
    struct Frame {
      Instant due;
      std::optional<link::FrameKind> kind;  ///< None for the end of the stream.
      std::string payload;
    };

    void hang_up() {
      if (!peer) return;
      peer->expect(std::nullopt, "");
      peer->peer = nullptr;
      peer = nullptr;
    }

    void expect(std::optional<link::FrameKind> kind, std::string_view payload) {
      coming_.push_back({link_.scheduler_.now() + link_.latency_, kind, std::string(payload)});
      next_.at(coming_.front().due);
    }

    void receive() {
      const Frame frame = std::move(coming_.front());
      coming_.pop_front();
      if (!coming_.empty()) next_.at(coming_.front().due);
      if (!frame.kind) return close("the connection ended");
      if (awaits_hello && peer) link_.on_hello();
      awaits_hello = false;
      if (!events_.frame(*frame.kind, frame.payload)) return close("it sent a malformed frame");
      // Each frame of the greeting is answered at once, so the link is not quiet before that is over.
      if (peer && coming_.empty() && peer->coming_.empty()) link_.on_quiet();
    }

    FakeLink& link_;
    Events events_;

    std::deque<Frame> coming_;
    std::optional<std::string> reason_;
    Timer next_;
    Timer closed_;
  };

  Scheduler& scheduler_;
  Duration latency_;
  End* latest_ = nullptr;
};

}  // namespace pillion::test
