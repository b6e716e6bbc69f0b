#include "logs/syncer.hpp"

#include <utility>

#include "base/file.hpp"
#include "logs/store.hpp"

namespace pillion::logs {

Syncer::Syncer(Store& store, Executor& thread, Duration patience)
    : store_(store), thread_(thread), patience_(patience), next_(store.scheduler(), [this] {
        run_or_retry(next_, [this] { sync(finished_ ? 0s : patience_); });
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
  thread_.run([paths = std::move(paths)] { std::ranges::for_each(paths, sync_file); },
              lifetime_.guard([this, now] {
                is_syncing_ = false;
                next_.at(finished_ ? now : now + period);
              }));
  is_syncing_ = true;
}

}  // namespace pillion::logs
