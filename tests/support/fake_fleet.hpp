#pragma once

#include <list>
#include <set>

#include "base/codec.hpp"
#include "base/text.hpp"
#include "instances/hosting.hpp"
#include "pinboard/agent.hpp"
#include "sandbox/model/pinboard.hpp"
#include "support/agenda.hpp"
#include "support/fake_exchange.hpp"
#include "support/fake_launcher.hpp"
#include "support/fake_output.hpp"
#include "support/fake_scheduler.hpp"

/// Real workers, short of sockets and children, around the sandbox's model of Pinboard.
namespace pillion::test {

/// The way from one worker to the model. A call that is on its way arrives even if its caller hangs up.
class FakeRegistry final : public http::Transport {
 public:
  /// How long a message takes, or nothing if it is lost.
  using Passage = std::function<std::optional<Duration>()>;

  FakeRegistry(Scheduler& scheduler, sandbox::PinboardModel& model)
      : scheduler_(scheduler), model_(model), network_(scheduler), timeout_(scheduler, [this] {
          complete(serial_, std::unexpected(http::Failure{http::Failure::Stage::timeout, "timed out"}));
        }) {}

  void send(http::Request request, std::function<void(http::Outcome)> done) override {
    done_ = std::move(done);
    timeout_.after(request.timeout);
    sent.push_back(request);
    const std::uint64_t serial = ++serial_;
    if (const auto delay = outward()) {
      network_.after(*delay, [this, serial, request = std::move(request)] { serve(serial, request); });
    }
  }
  void cancel() override {
    ++serial_;
    timeout_.cancel();
  }

  Passage outward = [] { return 1ms; };
  Passage back = [] { return 1ms; };
  bool resets = false;  ///< A lost reply shows at once, and not by the timeout.
  sandbox::PinboardModel::Prober prober;
  std::optional<http::Response> scripted;       ///< Given in place of the model's answer.
  std::function<void(http::Response&)> tamper;  ///< Changes the model's answer.
  std::vector<http::Request> sent;

 private:
  void serve(std::uint64_t serial, const http::Request& request) {
    http::Response response = scripted ? *scripted : ask_model(request);
    if (tamper) tamper(response);
    if (const auto delay = back()) {
      network_.after(*delay, [this, serial, response] { complete(serial, response); });
    } else if (resets) {
      complete(serial, std::unexpected(http::Failure{http::Failure::Stage::exchange, "connection reset"}));
    }
  }

  http::Response ask_model(const http::Request& request) {
    auto answer = model_.handle({request.method, request.target, request.headers, request.body},
                                scheduler_.now(), prober);
    for (auto& [name, value] : answer.headers) name = lower_case(name);
    return {answer.status, std::move(answer.headers), std::move(answer.body)};
  }

  void complete(std::uint64_t serial, http::Outcome outcome) {
    if (serial != serial_) return;
    cancel();
    std::exchange(done_, nullptr)(std::move(outcome));
  }

  Scheduler& scheduler_;
  sandbox::PinboardModel& model_;
  Agenda network_;
  Timer timeout_;
  std::uint64_t serial_ = 0;
  std::function<void(http::Outcome)> done_;
};

/// A Host behind a link: everything is encoded, and takes its time.
class DistantHost final : public instances::Host {
 public:
  DistantHost(Scheduler& scheduler, instances::Host& host, Duration latency)
      : host_(host), latency_(latency), link_(scheduler) {
    host_.listen([this](const instances::Report& report) {
      link_.after(latency_, [this, text = json::encode(report)] {
        if (listener_) listener_(json::decode<instances::Report>(text).value());
      });
    });
  }
  DistantHost(const DistantHost&) = delete;
  DistantHost& operator=(const DistantHost&) = delete;
  ~DistantHost() override { host_.listen({}); }

  void order(instances::Order order) override {
    link_.after(latency_, [this, text = json::encode(order)] {
      host_.order(json::decode<instances::Order>(text).value());
    });
  }
  void listen(std::function<void(const instances::Report&)> listener) override {
    listener_ = std::move(listener);
  }

 private:
  instances::Host& host_;
  Duration latency_;
  Agenda link_;
  std::function<void(const instances::Report&)> listener_;
};

/// One Pillion with one process. Set it up through its public members, then `boot` it.
class FakeWorker {
 public:
  FakeWorker(FakeScheduler& scheduler, sandbox::PinboardModel& model, std::string worker_name)
      : name(std::move(worker_name)),
        launcher(scheduler),
        registry(scheduler, model),
        scheduler_(scheduler),
        context_{.scheduler = scheduler, .launcher = launcher, .drain_timeout = 15s},
        hooks_(scheduler) {
    launcher.on_call = [this](const config::Action& action, const supervise::Instance& instance) {
      return std::holds_alternative<config::TcpAction>(action) ? port_check() : call_evict_hook(instance);
    };
    registry.prober = [this](const sandbox::Registration& call) -> std::optional<sandbox::Response> {
      if (!agent || !reachable) return std::nullopt;
      const auto probe = receive(call.probe().target, call.secret);
      return sandbox::Response{.status = probe->answer.status, .body = probe->answer.body};
    };
  }
  FakeWorker(const FakeWorker&) = delete;
  FakeWorker& operator=(const FakeWorker&) = delete;
  ~FakeWorker() { crash(); }

  void boot() {
    boot_process();
    boot_agent();
  }

  void boot_process() {
    const auto keep = [this](const std::string& section, const std::string& text, state::Checkpoint::When) {
      if (section == pinboard::RememberedIds::section) (*state_dir)[section] = text;
    };
    const auto checkpoint = state_dir ? std::make_shared<state::Checkpoint>(*state_dir, keep)
                                      : std::make_shared<state::Checkpoint>();
    unit.emplace(context_, spec, output, checkpoint).set_gate(supervise::Gate::open);
    host = instances::make_host(context_, *unit);
    unit->order(supervise::Want::run, supervise::Origin::pillion);
  }

  void boot_agent() {
    const auto random = [this](std::size_t bytes) {
      return format("{:0>{}x}", static_cast<std::uint64_t>(scheduler_.chance() * 0x1p53), bytes * 2);
    };
    agent.emplace(scheduler_, registry, pinboard::Identity{settings, name, random}, [](std::uint16_t) {});
    agent->advertise("http://" + name);
    if (link_latency) link_.emplace(scheduler_, *host, *link_latency);
    agent->attach(*unit, link_ ? *link_ : *host);
  }

  /// As on SIGTERM, with this long to go.
  void shut_down(std::optional<Duration> time) {
    unit->exit_by(time.transform([this](Duration left) { return scheduler_.now() + left; }));
    unit->set_gate(supervise::Gate::frozen);
    const auto stop = [this] { unit->set_gate(supervise::Gate::closed); };
    link_latency ? stop() : agent->drain(stop);
  }

  /// As when a sidecar is killed: the children live on.
  void crash_agent() {
    for (const auto& exchange : std::exchange(exchanges_, {})) exchange->orphan();
    agent.reset();
    link_.reset();
  }

  void crash() {
    crash_agent();
    host.reset();
    unit.reset();
  }

  std::shared_ptr<FakeExchange> receive(std::string target, std::string secret) {
    std::erase_if(exchanges_, [](const auto& exchange) { return !exchange->open(); });
    auto exchange =
        exchanges_.emplace_back(std::make_shared<FakeExchange>(std::move(target), std::move(secret)));
    exchange->on_forward = [this, &request = *exchange] { reach_child(request); };
    exchange->arrive_at(agent->router());
    return exchange;
  }

  /// The truth, whatever Pillion believes: how many living children have this id of /threads in memory.
  std::ptrdiff_t children_with(const std::string& id) const {
    return std::ranges::count_if(launcher.children, [&](const auto& child) {
      return child->alive && (memory_.contains({child->instance.port, id}) || id_of(child->instance) == id);
    });
  }
  bool has_alive(const std::string& id) const { return children_with(id) > 0; }

  static std::string id_of(const supervise::Instance& instance) {
    const auto variable = instance.env.find("PILLION_INSTANCE_ID");
    return variable == instance.env.end() ? "" : variable->second;
  }

  std::string name;
  config::Process spec{.name = "app", .restart = config::Restart::on_failure, .namespaces = {"/threads"}};
  config::Pinboard settings{.url = {.server = {"pinboard", 80}},
                            .token = {.value = std::string(sandbox::PinboardModel::default_token)}};
  std::optional<Duration> link_latency;
  std::optional<state::Sections> state_dir;
  bool reachable = true;  ///< By Pinboard's probes.
  std::function<FakeLauncher::Answer()> port_check = [] { return FakeLauncher::Answer{}; };
  std::function<FakeLauncher::Answer()> evict_hook = [] { return FakeLauncher::Answer{.delay = 10ms}; };
  std::function<void(const std::string& id)> on_served;

  FakeLauncher launcher;
  FakeOutput output;
  FakeRegistry registry;
  std::optional<supervise::Unit> unit;
  std::unique_ptr<instances::Host> host;
  std::optional<pinboard::Agent> agent;

 private:
  FakeLauncher::Answer call_evict_hook(const supervise::Instance& instance) {
    FakeLauncher::Answer answer = evict_hook();
    if (answer.result) {
      hooks_.after(answer.delay,
                   [this, entry = std::pair(instance.port, id_of(instance))] { memory_.erase(entry); });
    }
    return answer;
  }

  void reach_child(const FakeExchange& request) {
    const std::string id = percent_decode(split(request.target(), '/').at(1)).value();
    if (spec.instances != config::Instances::stateless) memory_.emplace(request.port, id);
    if (on_served) on_served(id);
  }

  FakeScheduler& scheduler_;
  supervise::Context context_;
  Agenda hooks_;
  std::set<std::pair<std::uint16_t, std::string>> memory_;
  std::vector<std::shared_ptr<FakeExchange>> exchanges_;
  std::optional<DistantHost> link_;
};

}  // namespace pillion::test
