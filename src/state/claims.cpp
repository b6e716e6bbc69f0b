#include "state/claims.hpp"

#include <filesystem>
#include "base/file.hpp"
#include "base/log.hpp"
#include "config/project.hpp"
#include "os/lock.hpp"
#include "state/overlap_folder.hpp"
#include "state/own_files.hpp"

namespace pillion::state {
namespace {

/// Such a Pillion ends with its run, and then takes in the records of those that overlapped it.
bool is_recorded_job(const config::Config& config) {
  return config.mode == config::Mode::run && config.processes.front().is_job() &&
         config.processes.front().start == config::Start::now && config.core &&
         !config.core->operator_user.empty();
}

/// Whether the Pillion that has the state directory is another run of this job.
bool overlaps_itself(const config::Config& config) {
  if (!is_recorded_job(config)) return false;
  const auto worker = config::worker_kept_in(config.state_dir);
  return !worker || (worker == config.core->worker_name && OverlapFolder::is_open(config.state_dir));
}

/// Records that a killed Pillion did not take in are older than this run, which therefore queues behind them.
bool must_follow_records(const config::Config& config) {
  return is_recorded_job(config) && OverlapFolder(config.state_dir, config.processes.front().name)
                                        .oldest_ended(std::chrono::system_clock::now(), "");
}

Result<> claim_overlap(config::Config& config, Claims& claims) {
  config::Process& spec = config.processes.front();
  const auto path = OverlapFolder(config.state_dir, spec.name).add(std::chrono::system_clock::now());
  auto opened = path ? Directory::open(*path) : std::unexpected(path.error());
  if (!opened) return std::unexpected(opened.error());
  claims.state_dir = std::make_shared<Directory>(std::move(*opened));
  if (!config.core->capture_console && !config.otlp) spec.capture = config::Capture::none;
  claims.overlap = config;
  config.core.reset();
  config.otlp.reset();  // Whoever takes in its record sends its lines.
  config.socket.clear();
  config.state_dir = claims.state_dir->path();
  config.state_dir_is_minimal = true;
  return {};
}

Result<> claim_state_dir(config::Config& config, bool must_run, Claims& claims) {
  if (config.state_dir.empty()) return {};
  if (must_run && must_follow_records(config) && claim_overlap(config, claims)) return {};
  auto name = os::lock_path(config.state_dir);
  auto opened = !name && name.error().code == EWOULDBLOCK
                    ? std::unexpected(Directory::taken(config.state_dir))
                    : Directory::open(config.state_dir);
  if (opened) {
    claims.state_dir = std::make_shared<Directory>(std::move(*opened));
    OverlapFolder::set_open(config.state_dir, is_recorded_job(config));
    if (name) claims.state_name = std::move(*name);
    return {};
  }
  const Error& error = opened.error();
  const bool taken = error.code == EWOULDBLOCK;
  if (taken && !must_run) {
    return fail("{}; if that is another project, give this one its own --worker-name or --state-dir",
                error.message);
  }
  if (taken && config.mode == config::Mode::run && !config.processes.front().schedule.empty()) {
    return fail(
        "{}, and the two would each run the job; if that is another job, give this one its own --name",
        error.message);
  }
  if (taken && overlaps_itself(config)) {
    const Result<> claimed = claim_overlap(config, claims);
    if (claimed) return {};
    log::warning("Core will get no record of this run: {}", claimed.error().message);
  }
  if (!taken && (!config.state_dir_is_default || error.code == ENOTSUP)) {
    return std::unexpected(error);
  }
  log::warning("{}; going on without it{}", error.message, taken && config.core ? " and without Core" : "");
  if (taken) config.core.reset();
  if (parent_directory(config.socket) == config.state_dir) config.socket.clear();
  config.state_dir.clear();
  return {};
}

bool has_lines(const std::string& state_dir) {
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(Directory::journal_in(state_dir), error), end;
       !error && entry != end; entry.increment(error)) {
    if (entry->path().extension() == ".log") return true;
  }
  return false;
}

/// Commands that only share a name, or a job that overlaps itself, each need a journal for what OTLP is owed.
/// Each takes a free one, and first one in which another has left lines.
Result<> choose_free_state_dir(config::Config& config, bool /*must_run*/, Claims& claims) {
  constexpr unsigned most_at_once = 256;
  const bool is_only_for_otlp = config.state_dir_is_minimal && config.otlp && !config.state_dir.empty() &&
                                config.processes.front().schedule.empty() &&
                                (!config.core || config.core->operator_user.empty());
  const std::string first = config.state_dir;
  for (unsigned number = 1; is_only_for_otlp && number <= most_at_once; ++number) {
    const std::string path = number == 1 ? first : format("{}.{}", first, number);
    if (claims.choice && !file_exists(path)) break;
    const bool is_owed = has_lines(path);
    if (claims.choice && !is_owed) continue;
    auto lock = os::lock_name("choice of " + path);
    if (!lock) continue;
    claims.choice = std::move(*lock);
    config.state_dir = path;
    if (is_owed) break;
  }
  return {};
}

Result<> name_lock(config::Config& config, bool /*must_run*/, Claims& claims) {
  if (claims.state_dir) {
    claims.lock_name = claims.state_dir->lock_name();
    claims.earlier_lock_name = claims.state_dir->earlier_lock_name();
  } else if (!config.file.empty()) {
    // Such a lock reaches only this network namespace.
    const std::string name = format("{} {}", config.file, file_identity("/proc/self/ns/net"));
    auto lock = os::lock_name(name);
    if (!lock) return {};
    claims.project = std::move(*lock);
    claims.lock_name = name;
  }
  return {};
}

Result<> claim_worker_name(config::Config& config, bool must_run, Claims& claims) {
  if (!config.core) return {};
  const config::Core& core = *config.core;
  auto lock = os::lock_name(format("{}{} {}", core.url.origin(), core.url.target_with(""), core.worker_name));
  if (lock) claims.worker_name = std::move(*lock);
  if (lock || lock.error().code != EWOULDBLOCK) return {};

  const std::string clash = format(
      "another Pillion on this host is the worker \"{}\" at {}, and the two would take each other's commands",
      core.worker_name, core.url.text());
  if (!must_run) return fail("{}; give this one another --worker-name", clash);
  log::warning("{}; running without Core (--worker-name tells them apart)", clash);
  config.core.reset();
  return {};
}

Result<> claim_socket(config::Config& config, bool must_run, Claims& claims) {
  if (config.socket.empty()) return {};
  auto listener = open_control_socket(config.socket);
  if (listener) {
    claims.socket = std::move(*listener);
    // Only a convenience, so a failure is passed over.
    if (!config.signpost.empty() && !put_up_signpost(config.signpost, config.socket)) config.signpost.clear();
    return {};
  }
  const std::string problem = "cannot open the control socket: " + listener.error().message;
  if (!must_run && listener.error().code != ENOSPC) return fail("{}", problem);
  log::warning("{}; going on without it", problem);
  config.socket.clear();
  return {};
}

}  // namespace

Result<Claims> claim(config::Config& config, bool must_run) {
  Claims claims;
  for (const auto step :
       {choose_free_state_dir, claim_state_dir, name_lock, claim_worker_name, claim_socket}) {
    if (const auto claimed = step(config, must_run, claims); !claimed)
      return std::unexpected(claimed.error());
  }
  return claims;
}

}  // namespace pillion::state
