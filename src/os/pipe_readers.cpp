#include "os/pipe_readers.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <vector>

#include "base/fd.hpp"
#include "base/shortage.hpp"
#include "os/proc.hpp"
#include "os/shells.hpp"

namespace pillion::os {
namespace {

constexpr Duration look_pause = 100ms;

struct PipeState {
  bool has_writer = false;
  int unread = 0;
};

PipeState input_state_of(Pid pid) {
  const Fd pipe(::open(proc_path(pid, "fd/0").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY));
  if (!pipe) return {.has_writer = is_shortage(errno)};
  pollfd events{.fd = pipe.get(), .events = POLLIN, .revents = 0};
  ::poll(&events, 1, 0);
  PipeState state{.has_writer = (events.revents & POLLHUP) == 0};
  ::ioctl(pipe.get(), FIONREAD, &state.unread);
  return state;
}

}  // namespace

PipeReaders::PipeReaders(Scheduler& scheduler, ino_t own_input, std::function<void(Pid)> due)
    : scheduler_(scheduler),
      own_input_(own_input),
      due_(std::move(due)),
      next_look_(scheduler, [this] { look(); }) {}

void PipeReaders::set_grace(int signal, Duration with_handler, Duration without) {
  signal_ = signal;
  with_handler_ = with_handler;
  without_handler_ = without;
}

bool PipeReaders::hold(Pid pid) {
  const ino_t pipe = input_pipe_of(pid);
  if (pipe == 0 || pipe == own_input_) return false;
  readers_[pid] = {.pipe = pipe,
                   .idle_since = scheduler_.now(),
                   .grace = catches(pid, signal_) ? with_handler_ : without_handler_};
  if (!next_look_.pending()) next_look_.after(look_pause);
  return true;
}

bool PipeReaders::hold_if_fed(Pid pid) {
  if (!hold(pid)) return false;
  const PipeState state = input_state_of(pid);
  if (!state.has_writer && state.unread == 0) readers_.erase(pid);
  return readers_.contains(pid);
}

void PipeReaders::look() {
  const Instant now = scheduler_.now();
  // With another input it has ended, or is about to, and its number may be another's by now.
  std::erase_if(readers_, [](const auto& entry) { return input_pipe_of(entry.first) != entry.second.pipe; });
  std::vector<Pid> due;
  for (auto& [pid, reader] : readers_) {
    const PipeState state = input_state_of(pid);
    if (state.has_writer || state.unread != reader.unread)
      reader = {reader.pipe, state.unread, now, reader.grace};
    if (now - reader.idle_since >= reader.grace) due.push_back(pid);
  }
  for (const Pid pid : due) {
    readers_.erase(pid);
    due_(pid);
  }
  if (!readers_.empty()) next_look_.after(look_pause);
}

}  // namespace pillion::os
