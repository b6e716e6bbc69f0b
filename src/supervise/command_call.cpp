#include "supervise/calls.hpp"

#include "os/signals.hpp"

namespace pillion::supervise {
namespace {

Result<> outcome_of(os::ExitStatus exit) {
  if (exit.code == 0) return {};
  return fail("{}", os::describe(exit));
}

class CommandCall final : public TimedCall {
 public:
  CommandCall(const CallTerms& terms, os::Reaper& reaper, Result<os::SpawnPlan> plan) : TimedCall(terms) {
    auto tree = plan
                    ? os::Tree::spawn(reaper, std::move(*plan), {},
                                      {.exited = [this](os::ExitStatus exit) { conclude(outcome_of(exit)); }})
                    : std::unexpected(plan.error());
    if (tree) {
      tree_ = std::move(*tree);
    } else {
      conclude(std::unexpected(tree.error()));
    }
  }

 private:
  bool was_made() const override { return !tree_ || !tree_->is_loading(); }
  void release() override { tree_.reset(); }

  std::unique_ptr<os::Tree> tree_;
};

}  // namespace

std::unique_ptr<Call> call_command(const CallTerms& terms, os::Reaper& reaper, Result<os::SpawnPlan> plan) {
  return std::make_unique<CommandCall>(terms, reaper, std::move(plan));
}

}  // namespace pillion::supervise
