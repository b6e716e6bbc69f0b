#include "app/memo_file.hpp"

#include <cstdio>
#include <map>
#include <mutex>
#include <utility>

#include "base/backoff.hpp"
#include "base/file.hpp"
#include "base/json.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace pillion::app {
namespace {

using MemoMap = std::map<std::string, std::string>;

constexpr Duration lazy_delay = 1s;
constexpr Duration disk_patience = 5s;

struct Contents {
  std::string worker{};
  MemoMap memos{};
};

Result<Contents> read_memos(const std::string& path) {
  constexpr std::size_t limit = std::size_t{256} << 20U;
  auto text = read_file(path, limit);
  // An error that passes must not get the file set aside.
  for (int tries = 0; !text && text.error().code != ENOENT && text.error().code != EFBIG && tries < 8;
       ++tries)
    text = read_file(path, limit);
  if (!text) return text.error().code == ENOENT ? Result<Contents>() : std::unexpected(text.error());
  const auto document = json::parse(*text);
  const json::Value* processes = document ? json::find(*document, "processes") : nullptr;
  if (!processes || !processes->IsObject()) return fail("{} is damaged", path);

  Contents contents{.worker = std::string(json::string_at(*document, "worker").value_or(""))};
  for (const auto& [name, memo] : processes->GetObject()) {
    contents.memos.emplace(*json::as_string(name), json::as_string(memo).value_or(""));
  }
  return contents;
}

Result<Contents> read_memos_of(const std::string& worker, const std::string& path) {
  auto contents = read_memos(path);
  if (!contents || contents->worker.empty() || contents->worker == worker) return contents;
  log::warning(
      "the state directory was last used by the worker \"{}\", whose runs \"{}\" cannot carry on; if the two "
      "are one, give it a fixed --worker-name",
      contents->worker, worker);
  const auto aside = [&](const std::string& name) { return format("{}.{:x}", path, stable_hash(name)); };
  std::rename(path.c_str(), aside(contents->worker).c_str());
  if (std::rename(aside(worker).c_str(), path.c_str()) != 0) return {};
  return read_memos(path);
}

}  // namespace

/// Shared with the disk thread, which writes whatever is here when its job begins.
struct MemoFile::Memos {
  std::pair<std::uint64_t, Result<>> write(const std::string& path) {
    std::unique_lock lock(mutex);
    write_queued = false;
    const std::uint64_t change = changes;
    json::Writer out;
    out.begin_object().field("worker", worker).key("processes").begin_object();
    for (const auto& [name, memo] : by_name) out.field(name, memo);
    out.end_object().end_object();
    lock.unlock();
    if (Result<> allowed = guard ? guard() : Result<>(); !allowed) return {change, std::move(allowed)};
    return {change, replace_file(path, out.take() + '\n')};
  }

  std::string worker;
  WriteGuard guard;
  std::mutex mutex;
  MemoMap by_name;
  std::uint64_t changes = 0;
  bool write_queued = false;
};

class MemoFile::Keeper final : public core::MemoKeeper {
 public:
  Keeper(MemoFile& file, std::string name) : file_(file), name_(std::move(name)) {}

  std::string recall() const override {
    const auto found = file_.memos_->by_name.find(name_);
    return found == file_.memos_->by_name.end() ? "" : found->second;
  }

  void keep(std::string memo, Kept kept) override { file_.keep(name_, std::move(memo), std::move(kept)); }

 private:
  MemoFile& file_;
  std::string name_;
};

MemoFile::MemoFile(os::Loop& loop, os::Worker& disk, std::string path, std::string worker, WriteGuard guard)
    : loop_(loop),
      disk_(disk),
      path_(std::move(path)),
      memos_(std::make_shared<Memos>()),
      lazy_(loop, [this] { write(); }),
      stalled_(loop, [this] { answer(memos_->changes, fail("{}: the disk does not answer", path_)); }) {
  memos_->worker = std::move(worker);
  memos_->guard = std::move(guard);
  if (auto contents = read_memos_of(memos_->worker, path_)) {
    memos_->by_name = std::move(contents->memos);
  } else {
    const std::string aside = path_ + ".damaged";
    std::rename(path_.c_str(), aside.c_str());
    log::warning("{}; it is now {}, and earlier runs cannot be resumed", contents.error().message, aside);
  }
}

std::unique_ptr<core::MemoKeeper> MemoFile::keeper_for(std::string name) {
  return std::make_unique<Keeper>(*this, std::move(name));
}

void MemoFile::flush(std::function<void()> done) {
  if (written_ == memos_->changes) return loop_.post(std::move(done));
  wait_for_write([this, done = std::move(done)](const Result<>& result) {
    // There is no later chance, so a failure that may pass gets a few more. A disk that hangs has no code.
    if (!result && result.error().code != 0 && failures_ < 5) return flush(done);
    done();
  });
}

void MemoFile::rewrite() {
  if (memos_->by_name.empty()) return;
  {
    const std::scoped_lock lock(memos_->mutex);
    ++memos_->changes;
  }
  write();
}

void MemoFile::keep(const std::string& name, std::string memo, Kept kept) {
  {
    const std::scoped_lock lock(memos_->mutex);
    memos_->by_name[name] = std::move(memo);
    ++memos_->changes;
  }
  if (kept) return wait_for_write(std::move(kept));
  if (!lazy_.pending()) lazy_.after(lazy_delay);
}

void MemoFile::wait_for_write(Kept kept) {
  waiters_.push_back({memos_->changes, loop_.now() + disk_patience, std::move(kept)});
  stalled_.at(waiters_.front().deadline);
  write();
}

void MemoFile::write() {
  lazy_.after(lazy_delay);  // In case there is no memory for the job.
  disk_.start();
  const std::scoped_lock lock(memos_->mutex);
  if (!memos_->write_queued) {
    disk_.ask([memos = memos_, path = path_] { return memos->write(path); },
              [this](const std::pair<std::uint64_t, Result<>>& outcome) {
                on_written(outcome.first, outcome.second);
              });
  }
  memos_->write_queued = true;
  lazy_.cancel();
}

void MemoFile::on_written(std::uint64_t change, const Result<>& result) {
  if (result) {
    written_ = change;
    failures_ = 0;
    failure_.recovered();
  } else {
    lazy_.after(backoff_delay(100ms, 10s, failures_++, loop_.chance()));
    if (failure_.is_news(result.error().code, loop_.now()))
      log::warning("cannot save what Core has ordered: {}; Pillion will try again", result.error().message);
  }
  answer(change, result);
}

void MemoFile::answer(std::uint64_t upto, const Result<>& result) {
  // Those who begin to wait during the answers wait for another write.
  for (std::size_t left = waiters_.size(); left > 0 && waiters_.front().change <= upto; --left) {
    const Kept kept = std::move(waiters_.front().kept);
    waiters_.pop_front();
    kept(result);
  }
  stalled_.at(waiters_.empty() ? std::nullopt : std::optional(waiters_.front().deadline));
}

}  // namespace pillion::app
