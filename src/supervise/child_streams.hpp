#pragma once

#include <memory>
#include <vector>

#include "logs/output.hpp"
#include "os/channel.hpp"
#include "os/spawn.hpp"

namespace pillion::supervise {

/// The stdin, stdout and stderr of one child, as far as they are of Pillion's making.
class ChildStreams {
 public:
  enum class Input {
    inherited,    ///< Pillion's own stdin.
    interactive,  ///< A terminal with job control, for which the caller supplies the keys.
    silent,       ///< Open, with nothing to read: watchers such as esbuild's take an end of input for a stop.
    empty,
  };

  /// Opens what `output` wants or `spec` diverts, as terminals with `pty`, and puts it all in the plan.
  Result<> open(Input input, const config::Process& spec, const logs::Output& output, os::SpawnPlan& plan);

  /// For `interactive`: where the keys go.
  Fd keys() const;

  /// After the spawn: closes the child's ends and begins to read.
  void connect(const config::Process& spec, logs::Output& output, std::string_view label);

  void relabel(std::string_view label) const;

  /// Reads what is left.
  void close() { taps_.clear(); }

  /// Gives the terminals the size of Pillion's own.
  void resize() const;

 private:
  Result<> open_outputs(Input input, const config::Process& spec, const logs::Output& output,
                        os::SpawnPlan& plan);
  Result<> open_input(Input input, bool pty, os::SpawnPlan& plan);

  std::vector<std::pair<logs::Source, os::Channel>> outputs_;  ///< Until `connect`.
  os::Channel input_;
  std::vector<Fd> terminals_;
  std::vector<std::unique_ptr<logs::Tap>> taps_;
};

}  // namespace pillion::supervise
