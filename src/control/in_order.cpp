#include "control/in_order.hpp"

#include <deque>
#include <map>
#include <memory>

#include "base/text.hpp"

namespace pillion::control {
namespace {

/// It lasts for as long as a target has yet to answer. It holds names, since a reload may remove a process.
class Round : public std::enable_shared_from_this<Round> {
 public:
  Round(const Supervisor& supervisor, Verb verb, Command command, Commands::Answer answer)
      : supervisor_(supervisor), verb_(verb), command_(std::move(command)), answer_(std::move(answer)) {}

  void begin(const Targets& targets) {
    const std::vector<supervise::Process*> processes = supervisor_.processes();
    for (const supervise::Process* process : processes)
      nodes_[process->spec().name].name = process->spec().name;
    for (const supervise::Process* process : processes) {
      // One that is being removed may come after what now comes after it.
      if (!supervisor_.workload.is_being_removed(process->spec().name)) link(*process);
    }
    for (const Target& target : targets) {
      Node& node = nodes_.at(target.process.spec().name);
      node.copies.push_back(target.copy);
      node.serial = target.process.status().intent.serial;
    }
    unanswered_ = targets.size();
    for (const supervise::Process* process : processes) {
      if (Node& node = nodes_.at(process->spec().name); node.awaited == 0) due_.push_back(&node);
    }
    go_on();
  }

 private:
  struct Node {
    std::string name;
    std::vector<unsigned> copies;  ///< Its targets.
    std::size_t begun = 0;         ///< Of those.
    std::uint64_t serial = 0;      ///< Of its intent, when the command was given.
    std::vector<Node*> followers;
    std::size_t awaited = 0;
    std::string failure;  ///< The name of what failed, here or before it.
  };

  void link(const supervise::Process& process) {
    for (const std::string& name : process.latest_spec().after) {
      if (!nodes_.contains(name)) continue;
      Node* first = &nodes_.at(name);
      Node* second = &nodes_.at(process.spec().name);
      if (verb_ == Verb::stop) std::swap(first, second);
      first->followers.push_back(second);
      ++second->awaited;
    }
  }

  bool takes_turns() const { return verb_ == Verb::stop || verb_ == Verb::restart; }

  /// A loop, so that a long chain of answers that come at once needs no deep stack.
  void go_on() {
    if (std::exchange(is_going_on_, true)) return;
    for (; !due_.empty(); due_.pop_front()) {
      Node& node = *due_.front();
      node.begun < node.copies.size() ? give_next(node) : release_followers(node);
    }
    is_going_on_ = false;
    if (unanswered_ == 0 && answer_) std::exchange(answer_, nullptr)(outcome());
  }

  void give_next(Node& node) {
    const unsigned copy = node.copies[node.begun++];
    const Commands::Answer answer = [self = shared_from_this(), &node](const Result<std::string>& result) {
      self->take_answer(node, result);
    };
    if (!takes_turns()) due_.push_back(&node);
    supervise::Process* process = supervisor_.find(node.name);
    if (!process) return answer(fail("{} was removed by a reload", node.name));
    if (verb_ == Verb::restart && !node.failure.empty())
      return answer(fail("{} was not restarted, because {} failed", node.name, node.failure));
    const supervise::Intent& intent = process->status().intent;
    const auto contrary = verb_ == Verb::stop ? supervise::Want::run : supervise::Want::stop;
    if (intent.serial != node.serial && intent.want == contrary && intent.by != supervise::Origin::pillion)
      return answer(
          format("{} was left alone, because it was told to {} meanwhile", node.name, name_of(contrary)));
    command_({*process, copy}, unanswered_ > 1 && !node.followers.empty(), answer);
  }

  void take_answer(Node& node, const Result<std::string>& result) {
    result ? successes_.push_back(*result) : failures_.push_back(result.error().message);
    if (!result && node.failure.empty()) node.failure = node.name;
    --unanswered_;
    if (takes_turns()) due_.push_back(&node);
    go_on();
  }

  void release_followers(const Node& node) {
    for (Node* follower : node.followers) {
      if (follower->failure.empty()) follower->failure = node.failure;
      if (--follower->awaited == 0) due_.push_back(follower);
    }
  }

  Result<std::string> outcome() const {
    if (failures_.empty())
      return successes_.empty() ? format("there is nothing to {}", name_of(verb_)) : join(successes_, "\n");
    if (successes_.empty()) return fail("{}", join(failures_, "\n"));
    return fail("{}\nit worked for {} of {}", join(failures_, "\n"), successes_.size(),
                successes_.size() + failures_.size());
  }

  const Supervisor& supervisor_;
  Verb verb_;
  Command command_;
  Commands::Answer answer_;
  std::map<std::string, Node> nodes_;
  std::deque<Node*> due_;
  bool is_going_on_ = false;
  std::size_t unanswered_ = 0;
  std::vector<std::string> successes_;
  std::vector<std::string> failures_;
};

}  // namespace

void command_in_order(const Supervisor& supervisor, Verb verb, const Targets& targets, Command command,
                      Commands::Answer answer) {
  std::make_shared<Round>(supervisor, verb, std::move(command), std::move(answer))->begin(targets);
}

}  // namespace pillion::control
