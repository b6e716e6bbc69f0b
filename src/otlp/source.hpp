#pragma once

#include <memory>
#include <optional>
#include <string>

#include "otlp/request.hpp"
#include "supervise/process.hpp"

namespace pillion::otlp {

/// One process's place in its lines. It holds none of them: a request that failed is read from the store
/// again.
class Source {
 public:
  static constexpr const char* section = "otlp";

  /// Where a process begins that has no saved cursor.
  enum class Beginning { oldest_line, next_line };

  /// `instance` is its `service.instance.id`, unless one was saved since the same `boot`. A power cut can
  /// take the journal's latest numbers, which are then used again.
  Source(supervise::Process& process, Beginning beginning, std::string instance, std::string boot);

  /// What an earlier Pillion saved of a process that is no longer in the settings.
  static std::optional<config::Process> recall_spec(const std::string& name,
                                                    const state::Checkpoint& checkpoint);

  supervise::Process& process() const { return process_; }
  std::uint64_t waiting() const { return process_.lines().end() - next_; }
  /// It should wait for no more lines: it has many, or some that its last request left out.
  bool is_behind() const { return waiting() >= 1000 || next_ < seen_end_; }

  struct Staged {
    std::uint64_t records = 0;
    std::uint64_t lost =
        0;  ///< Lines that the store no longer had. A record stands for each stretch of them.
    std::uint64_t gaps = 0;
  };

  /// Adds the lines at hand to a body, until it has taken about `bytes` or `most` records. Nothing if there
  /// is none to pass yet.
  std::optional<Staged> stage(std::string& body, Records& records, std::size_t bytes, std::uint64_t most,
                              std::string_view host, WallTime now);
  /// What was staged last need not be sent again.
  void advance();

 private:
  void save(state::Checkpoint::When when) const;

  supervise::Process& process_;
  std::unique_ptr<logs::Reader> reader_;
  std::string instance_;
  std::string boot_;
  logs::LineNumber next_ = 0;
  logs::LineNumber seen_end_ = 0;
  logs::Levels levels_;
  // As they will be after `advance`.
  logs::LineNumber staged_next_ = 0;
  logs::Levels staged_levels_;
};

}  // namespace pillion::otlp
