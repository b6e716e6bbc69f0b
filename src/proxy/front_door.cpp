#include "proxy/front_door.hpp"

#include <optional>

#include "os/socket.hpp"
#include "proxy/relay.hpp"

namespace pillion::proxy {
namespace {

class Client final : public http::Peer {
 public:
  Client(Context& context, Fd socket) : Peer(context.listener, std::move(socket)), context_(context) {
    if (context.clients != Clients::anybody) return;
    const auto peer = os::peer_address(this->socket().fd());
    sender_ = peer ? Sender{peer->unmapped().numeric().host, peer->is_private()} : Sender{"unknown"};
  }

 private:
  os::Bytes on_request(const http::Head& head, os::Bytes rest) override {
    return relay_.emplace(context_, *this).on_request(head, rest, sender_ ? &*sender_ : nullptr);
  }
  void on_client_readable() override { relay_->on_client_readable(); }
  void on_client_drained() override { relay_->on_client_drained(); }

  Context& context_;
  std::optional<Sender> sender_;
  std::optional<Relay> relay_;
};

}  // namespace

FrontDoor::FrontDoor(os::Loop& loop, Fd listener, Router& router, const Timeouts& timeouts, Clients clients)
    : context_{
          .router = router,
          .timeouts = timeouts,
          .clients = clients,
          .pool{loop, timeouts.pooled},
          .listener{loop, std::move(listener), timeouts.client,
                    [this](http::Listener&, Fd socket) {
                      context_.listener.make_room();  // Even without it, the client is to hear why not.
                      return std::make_unique<Client>(context_, std::move(socket));
                    }},
      } {}

}  // namespace pillion::proxy
