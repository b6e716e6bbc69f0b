#include "proxy/front_door.hpp"

#include <optional>

#include "proxy/relay.hpp"

namespace pillion::proxy {
namespace {

class Client final : public http::Peer {
 public:
  Client(Context& context, Fd socket) : Peer(context.listener, std::move(socket)), context_(context) {}

 private:
  http::Bytes on_request(const http::Head& head, http::Bytes rest) override {
    return relay_.emplace(context_, *this).on_request(head, rest);
  }
  void on_client_readable() override { relay_->on_client_readable(); }
  void on_client_drained() override { relay_->on_client_drained(); }

  Context& context_;
  std::optional<Relay> relay_;
};

class Door final : public FrontDoor {
 public:
  Door(os::Loop& loop, Fd listener, Router& router, const Timeouts& timeouts)
      : context_{
            .router = router,
            .timeouts = timeouts,
            .pool{loop, timeouts.pooled},
            .listener{loop, std::move(listener), timeouts.client,
                      [this](http::Listener&, Fd socket) {
                        context_.listener.make_room();  // Even without it, the client is to hear why not.
                        return std::make_unique<Client>(context_, std::move(socket));
                      }},
        } {}

  Counters counters() const override {
    const auto& counts = context_.listener.counts();
    return {.connections_open = context_.listener.open(),
            .connections_accepted = counts.accepted,
            .requests = counts.requests,
            .refused = counts.refused};
  }

  void forget(std::uint16_t port) override { context_.pool.forget(port); }

 private:
  Context context_;
};

}  // namespace

std::unique_ptr<FrontDoor> open_front_door(os::Loop& loop, Fd listener, Router& router,
                                           const Timeouts& timeouts) {
  return std::make_unique<Door>(loop, std::move(listener), router, timeouts);
}

}  // namespace pillion::proxy
