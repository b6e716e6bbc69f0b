#include "instances/hosted.hpp"

#include "instances/pool.hpp"
#include "instances/shared_host.hpp"
#include "supervise/service.hpp"

namespace pillion::instances {
namespace {

/// A pool owns its Host, because it cannot stop without it.
class BorrowedHost final : public Host {
 public:
  explicit BorrowedHost(Host& host) : host_(host) {}

  void order(Order order) override { host_.order(std::move(order)); }
  void listen(std::function<void(const Report&)> listener) override { host_.listen(std::move(listener)); }

 private:
  Host& host_;
};

}  // namespace

Hosted make_hosted(supervise::Context& context, config::Process spec, logs::Output& output) {
  const bool serves = !spec.namespaces.empty();
  if (serves && spec.instances == config::Instances::per_id) {
    auto pool = std::make_unique<Pool>(context, std::move(spec), output);
    auto host = std::make_unique<BorrowedHost>(pool->host());
    return {std::move(pool), std::move(host)};
  }
  auto service = supervise::make_service(context, std::move(spec), output);
  auto host = serves ? std::make_unique<SharedHost>(context, *service) : nullptr;
  return {std::move(service), std::move(host)};
}

}  // namespace pillion::instances
