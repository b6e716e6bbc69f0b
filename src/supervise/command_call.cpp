#include "supervise/command_call.hpp"

#include "os/signals.hpp"

namespace pillion::supervise {
namespace {

class CommandCall final : public TimedCall {
 public:
  CommandCall(const CallTerms& terms, os::Reaper& reaper, Result<os::SpawnPlan> plan) : TimedCall(terms) {
    const auto exited = [this](os::ExitStatus exit) {
      conclude(exit.code == 0 ? Result<>() : fail("{}", os::describe(exit)));
    };
    auto tree = plan ? os::Tree::spawn(reaper, std::move(*plan), {}, {.exited = exited})
                     : std::unexpected(plan.error());
    if (tree) {
      tree_ = std::move(*tree);
    } else {
      conclude(std::unexpected(tree.error()));
    }
  }

 private:
  void release() override { tree_.reset(); }

  std::unique_ptr<os::Tree> tree_;
};

}  // namespace

std::unique_ptr<Call> call_command(const CallTerms& terms, os::Reaper& reaper, Result<os::SpawnPlan> plan) {
  return std::make_unique<CommandCall>(terms, reaper, std::move(plan));
}

}  // namespace pillion::supervise
