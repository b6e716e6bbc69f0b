#include "base/shortage.hpp"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <new>

#include "base/log.hpp"
#include "base/time.hpp"

namespace pillion {
namespace {

/// The default of 8 MiB would let six threads use up a small address space.
constexpr std::size_t stack_size = std::size_t{512} << 10U;

/// Pages that are never touched, so that they cost nothing where there is no limit.
class MemoryReserve {
 public:
  void fill() {
    const std::scoped_lock lock(mutex_);
    // Twice the size, so that the want is not over until there is room to work in too.
    auto* fresh = static_cast<char*>(
        ::mmap(nullptr, 2 * full_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (fresh == MAP_FAILED) return;
    if (size_ > 0) ::munmap(start_, size_);
    ::munmap(fresh + full_size, full_size);
    start_ = fresh;
    size_ = full_size;
    drawn_on = false;
  }

  bool give_piece() {
    const std::scoped_lock lock(mutex_);
    drawn_on = true;
    if (size_ == 0) return false;
    size_ -= piece_size;
    ::munmap(start_ + size_, piece_size);
    return true;
  }

  std::atomic<bool> drawn_on = false;

 private:
  static constexpr std::size_t piece_size = std::size_t{1} << 20U;
  static constexpr std::size_t full_size = 4 * piece_size;

  std::mutex mutex_;
  char* start_ = nullptr;
  std::size_t size_ = 0;
};

MemoryReserve memory_reserve;

}  // namespace

bool is_shortage(int code) {
  return code == EAGAIN || code == EMFILE || code == ENFILE || code == ENOMEM || code == ENOBUFS ||
         code == silent_dns;
}

void say_shortage(const Error& error, std::string_view consequence) {
  static std::map<int, Instant> last_met;
  const Instant now = BootClock::now();
  const auto [entry, is_first] = last_met.try_emplace(error.code, now);
  const bool is_news = is_first || now - entry->second >= 1min;
  entry->second = now;
  if (is_news) log::warning("{}; {}", error.message, consequence);
}

void contain(const std::function<void()>& action) {
  try {
    try {
      action();
    } catch (const std::bad_alloc&) {
      say_shortage({"out of memory", ENOMEM});
    } catch (const std::exception& error) {
      log::error("an internal error cut one step short: {}", error.what());
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): there is no memory to say it with.
  }
}

void reserve_memory() {
  // A heap for each thread would take 64 MiB of address space, and keep what the others need.
  ::mallopt(M_ARENA_MAX, 1);
  memory_reserve.fill();
  std::set_new_handler([] {
    if (!memory_reserve.give_piece()) throw std::bad_alloc();
  });
}

bool memory_is_scarce() {
  if (!memory_reserve.drawn_on) return false;
  ::malloc_trim(0);
  memory_reserve.fill();
  return memory_reserve.drawn_on;
}

Result<> start_thread(std::function<void()> body) {
  using Body = std::function<void()>;
  const auto run = [](void* argument) -> void* {
    (*std::unique_ptr<Body>(static_cast<Body*>(argument)))();
    return nullptr;
  };
  auto held = std::make_unique<Body>(std::move(body));
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, stack_size);
  ::pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread{};
  const int error = ::pthread_create(&thread, &attributes, run, held.get());
  ::pthread_attr_destroy(&attributes);
  if (error != 0) return fail_errno("cannot start a thread", error);
  std::ignore = held.release();
  return {};
}

}  // namespace pillion
