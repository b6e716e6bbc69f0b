#include "supervise/child_streams.hpp"

#include <fcntl.h>

#include <algorithm>

namespace pillion::supervise {
namespace {

int descriptor_of(logs::Source source) { return source == logs::Source::out ? STDOUT_FILENO : STDERR_FILENO; }

/// Null if the stream goes to the console as usual.
const config::OutputFile* file_for(const config::Process& spec, logs::Source source) {
  const auto found =
      std::ranges::find(spec.output_files, source == logs::Source::err, &config::OutputFile::is_for_stderr);
  return found == spec.output_files.end() ? nullptr : &*found;
}

void unbuffer_python(os::SpawnPlan& plan) {
  const auto is_set = [](const std::string& entry) { return entry.starts_with("PYTHONUNBUFFERED="); };
  if (std::ranges::none_of(plan.environment, is_set)) plan.environment.emplace_back("PYTHONUNBUFFERED=1");
}

/// Opening /dev/stderr opens the pipe or terminal anew, which only its owner may.
void open_to_user(const os::SpawnPlan& plan) {
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    const int made = plan.stdio[standard];
    os::allow_reopening(made < 0 ? standard : made);
    if (made >= 0 && ::isatty(made) == 1) std::ignore = ::fchown(made, plan.user->uid, plan.user->gid) == 0;
  }
}

}  // namespace

Result<> ChildStreams::open(Input input, const config::Process& spec, const logs::Output& output,
                            os::SpawnPlan& plan) {
  if (auto opened = open_outputs(input, spec, output, plan); !opened) return opened;
  if (auto opened = open_input(input, spec.pty, plan); !opened) return opened;
  if (terminals_.size() < outputs_.size()) unbuffer_python(plan);
  if (plan.user) open_to_user(plan);
  return {};
}

Result<> ChildStreams::open_outputs(Input input, const config::Process& spec, const logs::Output& output,
                                    os::SpawnPlan& plan) {
  const bool pty = spec.pty;
  for (const auto source : {logs::Source::out, logs::Source::err}) {
    const bool is_interactive = input == Input::interactive && ::isatty(descriptor_of(source)) == 1;
    // On one terminal a prompt cannot overtake the output before it, but the streams cannot be told apart.
    const bool is_merged = spec.merge_stderr || (is_interactive && output.ships_streams_alike());
    if (is_merged && source == logs::Source::err) {
      plan.stdio[STDERR_FILENO] = plan.stdio[STDOUT_FILENO];
      continue;
    }
    const bool is_diverted = spec.merge_stderr || file_for(spec, source) != nullptr;
    if (!is_interactive && !pty && !is_diverted && !output.wants(source)) continue;
    const auto open_plain = pty ? os::open_terminal : os::open_pipe;
    auto channel = is_interactive ? os::open_interactive_terminal() : open_plain();
    if (!channel) return std::unexpected(channel.error());
    plan.stdio[descriptor_of(source)] = channel->theirs.get();
    outputs_.emplace_back(source, std::move(*channel));
    if (!is_interactive && !pty) continue;
    if (!terminals_.emplace_back(::fcntl(plan.stdio[descriptor_of(source)], F_DUPFD_CLOEXEC, 0)))
      return fail_errno("cannot open a pseudo-terminal");
  }
  return {};
}

Result<> ChildStreams::open_input(Input input, bool pty, os::SpawnPlan& plan) {
  int& stdin_of_child = plan.stdio[STDIN_FILENO];
  if (input == Input::inherited) return {};
  if (input == Input::interactive) {
    // Of two terminals, a shell looks for job control on stderr's.
    stdin_of_child = terminals_.back().get();
    plan.grouping = os::Grouping::job;
  } else if (input == Input::empty) {
    input_.theirs.reset(::open("/dev/null", O_RDONLY | O_CLOEXEC));
    stdin_of_child = input_.theirs.get();
  } else if (pty) {
    stdin_of_child = plan.stdio[STDOUT_FILENO];
  } else {
    auto pipe = os::open_silent_pipe();
    if (!pipe) return std::unexpected(pipe.error());
    input_ = std::move(*pipe);
    stdin_of_child = input_.theirs.get();
  }
  return stdin_of_child < 0 ? fail_errno("cannot open its stdin") : Result<>();
}

Fd ChildStreams::keys() const {
  return Fd(::fcntl(outputs_[terminals_.size() - 1].second.ours.get(), F_DUPFD_CLOEXEC, 0));
}

void ChildStreams::connect(const config::Process& spec, logs::Output& output, std::string_view label) {
  input_.theirs.reset();
  for (auto& [source, channel] : std::exchange(outputs_, {})) {
    const config::OutputFile* file = file_for(spec, source);
    taps_.push_back(file ? output.tap_into(*file, std::move(channel.ours), source, label)
                         : output.tap(std::move(channel.ours), source, label));
  }
}

void ChildStreams::relabel(std::string_view label) const {
  for (const auto& tap : taps_) tap->relabel(label);
}

void ChildStreams::resize() const {
  for (const Fd& terminal : terminals_) os::fit_terminal(terminal.get());
}

}  // namespace pillion::supervise
