#include "logs/syncer.hpp"

#include <utility>

#include "base/file.hpp"
#include "base/shortage.hpp"
#include "logs/store.hpp"

namespace pillion::logs {

Syncer::Syncer(Store& store, Executor& thread, std::function<Duration()> patience)
    : store_(store), thread_(thread), patience_(std::move(patience)), next_(store.scheduler(), [this] {
        run_or_retry(next_, [this] { sync(finished_ ? 0s : patience_()); });
      }) {}

void Syncer::watch(const Log& log) {
  if (log.first_owed() >= log.written_end()) return;
  watches_.try_emplace(log.name(), log.written_end(), store_.scheduler().now());
  if (!next_.pending()) next_.after(period);
}

void Syncer::finish(std::function<void()> done) {
  finished_ = std::move(done);
  next_.soon();
}

void Syncer::sync(Duration patience) {
  if (is_syncing_) return;
  const Instant now = store_.scheduler().now();
  std::erase_if(watches_, [this](const auto& watch) {
    const auto found = store_.logs().find(watch.first);
    return found == store_.logs().end() || found->second.first_owed() >= found->second.written_end();
  });

  std::vector<std::string> paths;
  for (auto& [name, watch] : watches_) {
    const Log& log = store_.logs().at(name);
    const LineNumber end = log.written_end();
    if (log.first_owed() >= watch.end) watch = {end, now, watch.synced};
    if (watch.synced >= end) continue;
    if (now - watch.since < patience) {
      next_.after(period);
      continue;
    }
    log.add_paths_from(std::max(log.first_owed(), watch.synced), paths);
    watch.synced = end;
  }
  if (paths.empty()) return finished_ ? std::exchange(finished_, nullptr)() : void();

  // A new folder is lost unless those above it are synced too.
  const std::string& journal_dir = store_.policy().journal_dir;
  paths.insert(paths.end(), {journal_dir, parent_directory(journal_dir)});
  thread_.ask(
      [paths = std::move(paths)] {
        // After any other failure a second try is of no use: the file is gone, or the kernel has given up.
        return std::ranges::any_of(paths, [](const std::string& path) {
          const Result<> synced = sync_file(path);
          return !synced && is_shortage(synced.error().code);
        });
      },
      lifetime_.guard([this](bool lacked_means) { on_synced(lacked_means); }));
  is_syncing_ = true;
  next_.after(period);
}

void Syncer::on_synced(bool lacked_means) {
  is_syncing_ = false;
  for (auto& [name, watch] : watches_) watch.synced = lacked_means ? 0 : watch.synced;
  if (!next_.pending() || (finished_ && !lacked_means)) next_.soon();
}

}  // namespace pillion::logs
