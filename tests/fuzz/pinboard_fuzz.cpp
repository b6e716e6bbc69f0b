// The first line is a request's target; the rest is the body of Pinboard's replies, under several statuses.
#include <cstdlib>

#include "base/codec.hpp"
#include "base/text.hpp"
#include "instances/host.hpp"
#include "pinboard/assumptions.hpp"
#include "pinboard/lease.hpp"

namespace pillion::pinboard {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

void try_target(std::string_view target) {
  ForwardedPath path;
  path.read(target);
  require(path.prefix_size() <= target.size());
  const auto id = path.safe() && path.has_id() ? instances::Id::parse(path.id()) : std::nullopt;
  if (!id || id->space() != path.space()) return;

  require(!target.substr(0, target.find_first_of("?#")).substr(1).contains("/../"));
  const instances::Order order = instances::Open{*id};
  require(json::decode<instances::Order>(json::encode(order)).value() == order);
  path.read(format("/{}/{}", percent_encode(id->space().substr(1)), percent_encode(id->name())));
  require(path.safe() && path.id() == id->text());
}

void try_replies(const std::string& body) {
  Lease lease;
  Instant now(1h);
  for (const int status : {200, 200, 200, 403, 503, 410, 400, 200}) {
    const http::Response response{status, {{"retry-after", body}}, body};
    const bool registers = lease.next_call() == Lease::CallKind::registration;
    const CallResult answer = registers ? read_registration(response) : read_renewal(response);
    const Instant sent = now;
    require(lease.begin(sent) > Duration::zero());
    now += 10ms;
    if (answer) {
      lease.granted(*answer, now);
      const Deadlines deadlines = lease.deadlines().value();
      require(deadlines.close_at <= deadlines.evict_at && deadlines.evict_at <= deadlines.force_at);
      require(deadlines.force_at < sent + lease.length());
    } else {
      require(printable(answer.error().message) == answer.error().message);
      lease.refused(answer.error(), now, 0.5);
    }
    if (lease.superseded()) return;
    now = lease.due(false).value();
    require(now > sent);
  }
}

}  // namespace
}  // namespace pillion::pinboard

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string_view input(data, size);
  const std::string_view target = input.substr(0, input.find('\n'));
  const std::string body(input.substr(target.size()));
  pillion::pinboard::try_target("/" + std::string(target));
  pillion::pinboard::try_replies(body);
  std::ignore = pillion::json::decode<pillion::instances::Order>(body);
  std::ignore = pillion::json::decode<pillion::instances::Report>(body);
  return 0;
}
