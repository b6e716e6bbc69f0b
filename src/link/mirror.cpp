#include <algorithm>

#include "link/remote_process.hpp"
#include "logs/cursor.hpp"

namespace pillion::link {

class RemoteProcess::Mirror::Relay final : public logs::Reader {
 public:
  explicit Relay(Mirror& mirror) : cursor(mirror.copy_, logs::Cursor::Role::consumer), mirror_(mirror) {
    mirror.relays_.push_back(this);
  }
  ~Relay() override { std::erase(mirror_.relays_, this); }

  logs::Excerpt read(logs::LineNumber from, std::size_t max_bytes) override {
    return cursor.read(from, max_bytes);
  }
  void release(logs::LineNumber upto) override { cursor.release(upto); }
  void keep_only_newest(std::uint64_t bytes) override {
    cursor.keep_only_newest(bytes);
    // The shim has one cursor for all of them. Beside another Reader, the limit shows in `released`.
    if (mirror_.relays_.size() == 1) mirror_.owner_.send(KeepNewest{bytes});
  }

  logs::Cursor cursor;

 private:
  Mirror& mirror_;
};

RemoteProcess::Mirror::Mirror(RemoteProcess& owner, logs::Log& copy)
    : holder(copy.open_reader()),
      owner_(owner),
      copy_(copy),
      subscription_(copy.changed.subscribe([this] { changed.notify(); })) {}

std::unique_ptr<logs::Reader> RemoteProcess::Mirror::open_reader() {
  if (!relays_.empty()) owner_.send(KeepNewest{0});
  return std::make_unique<Relay>(*this);
}

logs::LineNumber RemoteProcess::Mirror::released() const {
  if (holder || relays_.empty()) return 0;
  return std::ranges::min(relays_, {}, [](const Relay* relay) { return relay->cursor.released(); })
      ->cursor.released();
}

void RemoteProcess::Mirror::skip_to(logs::LineNumber number) {
  if (!owner_.is_attached()) copy_.skip_to(number);
}

void RemoteProcess::Mirror::note(logs::Source source, std::string_view text) {
  if (!owner_.is_attached()) return copy_.note(source, text);
  owner_.send(Note{source == logs::Source::err, std::string(text)});
}

}  // namespace pillion::link
