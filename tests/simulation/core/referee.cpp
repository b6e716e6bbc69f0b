#include "simulation/core/referee.hpp"

namespace pillion::test {
namespace {

/// Core ignores it, so its model does not read it.
std::optional<RunId> run_named(std::string_view beat, const std::string& process) {
  constexpr std::string_view key = R"("runId":)";
  beat.remove_prefix(beat.find(key, beat.find(format(R"("name":"{}")", process))) + key.size());
  return parse_integer<RunId>(beat.substr(0, beat.find_first_of(",}")));
}

}  // namespace

class Referee::Tap final : public http::Transport {
 public:
  explicit Tap(Referee& referee) : referee_(referee), real_(referee.network_.connect()) {}

  void send(http::Request request, std::function<void(http::Outcome)> done) override {
    referee_.sending(request);
    const http::Request head{.method = request.method, .target = request.target};
    real_->send(std::move(request),
                [&referee = referee_, head, done = std::move(done)](http::Outcome outcome) {
                  referee.ended(head, outcome);
                  done(std::move(outcome));
                });
  }
  void cancel() override { real_->cancel(); }

 private:
  Referee& referee_;
  std::unique_ptr<http::Transport> real_;
};

Referee::Referee(Scheduler& clock, const Setup& setup, FakeNetwork& network)
    : verdict(clock), clock_(clock), setup_(setup), network_(network) {
  network.handled = [this](const http::Request& request) { handled(request); };
}

Watch& Referee::of(const std::string& name) {
  return watches_.try_emplace(name, clock_, setup_, network_.core, verdict, name).first->second;
}

std::unique_ptr<http::Transport> Referee::connect() { return std::make_unique<Tap>(*this); }

void Referee::core_lost_history() {
  for (Watch& watch : watches()) watch.core_lost_history();
  for (auto& [name, reply] : reply_) reply.is_outdated = true;
}

void Referee::disturb() {
  for (Watch& watch : watches()) watch.disturb();
}

const sandbox::CoreProcess* Referee::target_of(const http::Request& request) const {
  const auto parts = split(request.target, '/');
  if (request.method != "PUT") return nullptr;
  return network_.core.process_with_id(parse_integer<std::int64_t>(parts.at(2)).value_or(0));
}

void Referee::sending(const http::Request& request) {
  if (const sandbox::CoreProcess* process = target_of(request)) {
    asked_for_ = process->name;
    of(asked_for_).asks_for_run_id();
  }
  if (!is_beat(request)) return;
  verdict.require(network_.beats_in_flight == 0, "never two beats in flight");
  auto beat = sandbox::parse_beat(request.body);
  verdict.require(beat.has_value(), "every beat is valid");
  beat_ = std::move(beat).value_or(sandbox::Beat{});
  reply_.clear();
  listeners_.clear();
  for (auto& [name, watch] : watches_) {
    const auto report = std::ranges::find(beat_.processes, name, &sandbox::Beat::Process::name);
    if (report != beat_.processes.end()) watch.reported(*report, run_named(request.body, name));
    if (report != beat_.processes.end() || watch.unreported()) listeners_.push_back(name);
  }
}

void Referee::handled(const http::Request& request) {
  const sandbox::CoreProcess* opened = target_of(request);
  if (opened != nullptr && opened->latest().desired == sandbox::State::running && opened->run_id)
    of(opened->name).opened_by_pillion(*opened->run_id);
  if (!is_beat(request)) return;
  for (const sandbox::Beat::Log& entry : beat_.logs) of(entry.process_name).ledger.arrived(entry, clients_);
  for (const std::string& name : listeners_) {
    if (const sandbox::CoreProcess* process = network_.core.find(worker_name, name))
      reply_[name] = {process->latest().desired, process->desired_token, process->run_id};
  }
}

void Referee::ended(const http::Request& request, const http::Outcome& outcome) {
  if (request.method == "PUT" && !asked_for_.empty()) of(asked_for_).asked_for_run_id();
  if (!is_beat(request) || !outcome || !outcome->ok() || !outcome->body.starts_with('{')) return;
  for (const auto& [name, reply] : reply_) of(name).heard(reply);
}

std::string Referee::audit(bool counts_waivers) {
  const auto may_block = [this](const std::string& name) {
    const Watch& earlier = of(name);
    return !earlier.spec() || earlier.spec()->is_job() || !earlier.is_at_work();
  };
  for (auto& [name, watch] : watches_) {
    const bool is_blocked = watch.spec() && std::ranges::any_of(watch.spec()->after, may_block);
    if (const std::string broken = watch.audit(is_blocked, counts_waivers); !broken.empty())
      return format("{} [{}]", broken, name);
  }
  return "";
}

}  // namespace pillion::test
