#include "app/config_reader.hpp"

namespace pillion::app {

ConfigReader::ConfigReader(os::Loop& loop, Reload read)
    : loop_(loop),
      read_(std::make_shared<Reload>(std::move(read))),
      next_(loop, [this] { begin(); }),
      deadline_(loop, [this] {
        finish(fail("the files were not read within {}; {}", format_duration(patience),
                    reader_ && reader_->has_thread() ? "one may be a FIFO, or on a mount that hangs"
                                                     : "no thread could be had for it"));
      }) {}

void ConfigReader::read(Done done) {
  waiting_.push_back(std::move(done));
  if (waiting_.size() == 1) next_.soon();
}

void ConfigReader::begin() {
  constexpr long most_stuck = 16;
  if (read_.use_count() > most_stuck)
    return finish(fail("too many earlier reloads still wait for their files"));
  deadline_.after(patience);
  reader_.emplace(loop_).ask([read = read_] { return (*read)(); },
                             [this](Result<config::Config> result) { finish(std::move(result)); });
}

void ConfigReader::finish(Result<config::Config> result) {
  deadline_.cancel();
  reader_.reset();
  const Done done = std::move(waiting_.front());
  waiting_.pop_front();
  if (!waiting_.empty()) next_.soon();
  done(std::move(result));
}

}  // namespace pillion::app
