#include "logs/console.hpp"

#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "base/text.hpp"
#include "logs/json_lines.hpp"

namespace pillion::logs {
namespace {

/// Without red, which would read as an error.
constexpr std::array palette{36, 33, 32, 35, 34, 96, 93, 92, 95, 94};

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

/// "device:inode", as systemd writes it. Empty for a closed descriptor.
std::string identity_of(int fd) {
  struct stat status{};
  return ::fstat(fd, &status) == 0 ? format("{}:{}", status.st_dev, status.st_ino) : "";
}

/// Never above "critical": journald shows a higher one on every terminal.
std::string_view journal_priority(Level level) {
  return names("<7>", "<7>", "<6>", "<5>", "<4>", "<3>", "<2>").at(std::to_underlying(level));
}

}  // namespace

std::string local_clock(WallTime time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm local{};
  ::localtime_r(&seconds, &local);
  return format("{:02}:{:02}:{:02}", local.tm_hour, local.tm_min, local.tm_sec);
}

bool is_systemd_journal(int fd) {
  const std::string_view named = variable("JOURNAL_STREAM");
  return !named.empty() && named == identity_of(fd);
}

Console::Console(os::Loop& loop, config::Console mode, int out_fd, int err_fd) : mode_(mode) {
  const auto shared = std::make_shared<Outlet>(loop);
  const bool same_file = identity_of(out_fd) == identity_of(err_fd);
  streams_ = {open_stream(out_fd, shared),
              open_stream(err_fd, same_file ? shared : std::make_shared<Outlet>(loop))};
}

Console::Stream Console::open_stream(int fd, std::shared_ptr<Outlet> outlet) {
  const bool terminal = ::isatty(fd) == 1 && variable("TERM") != "dumb";
  return {fd, terminal, terminal && variable("NO_COLOR").empty(), is_systemd_journal(fd), std::move(outlet)};
}

Console::ProcessName Console::add_name(std::string_view name) {
  ProcessName shown{printable(name), palette[names_added_++ % palette.size()]};
  name_width_ = std::max(name_width_, shown.text.size());
  return shown;
}

void Console::show_bytes(const Writer& writer, std::string_view bytes) {
  if (mode_ == config::Console::raw) write(writer, bytes);
}

void Console::show_lines(Writer& writer, const Batch& batch) {
  if (!shows_lines() || batch.count() == 0) return;
  text_.clear();
  if (mode_ == config::Console::json) {
    add_json(writer, batch);
  } else {
    add_prefixed(writer, batch);
  }
  writer.shown.clear();
  write(writer, text_);
}

bool Console::shows_unfinished(Source source) const {
  return mode_ == config::Console::prefix && !stream(source).journal;
}

void Console::show_unfinished(Writer& writer, WallTime time, std::string text) {
  if (!shows_unfinished(writer.source) || text == writer.shown) return;
  text_.clear();
  begin_line(writer, heading(writer, time), text);
  writer.shown = std::move(text);
  write(writer, text_);
}

void Console::diagnose(std::string_view line) {
  const int fd = stream(Source::err).fd;
  // A terminal in raw mode, as it is while a child has its keys, returns the carriage only when told to.
  termios modes{};
  const bool is_raw = ::tcgetattr(fd, &modes) == 0 && (modes.c_oflag & OPOST) == 0;
  outlet(Source::err).interject(fd, is_raw ? format("\r{}\r\n", trim(line)) : line);
}

void Console::flush(std::function<void()> done) {
  outlet(Source::out).flush([this, done = std::move(done)] { outlet(Source::err).flush(done); });
}

std::string Console::heading(const Writer& writer, WallTime time) const {
  const Stream& to = stream(writer.source);
  const std::string column = format("{:<{}} |", writer.name.text, name_width_);
  if (to.journal) return column + ' ';
  if (!to.coloured) return format("{} {} ", local_clock(time), column);
  return format("\x1b[{}m{} {}\x1b[0m ", writer.name.colour, local_clock(time), column);
}

/// Goes on with the writer's unfinished line if that is still the last thing shown; else shows it afresh.
void Console::begin_line(const Writer& writer, std::string_view head, std::string_view message) {
  const void* author = outlet(writer.source).unfinished_by();
  const bool own = author == &writer && !writer.shown.empty();
  if (own && message.starts_with(writer.shown)) {
    text_ += message.substr(writer.shown.size());
    return;
  }
  if (author) text_ += own && is_terminal(writer.source) ? "\r\x1b[K" : "\n";
  text_.append(head).append(message);
}

void Console::add_prefixed(Writer& writer, const Batch& batch) {
  const std::string head = heading(writer, batch.time());
  const bool to_journal = stream(writer.source).journal;
  std::string_view records = batch.records();
  if (!to_journal) {
    begin_line(writer, head, Record::take(records).message);
    text_ += '\n';
  }
  while (!records.empty()) {
    const Record record = Record::take(records);
    if (to_journal) text_ += journal_priority(writer.levels.of(record));
    text_.append(head).append(record.message).push_back('\n');
  }
}

void Console::add_json(Writer& writer, const Batch& batch) {
  const JsonLines objects(writer.name.text);
  for (std::string_view records = batch.records(); !records.empty();) {
    const Record record = Record::take(records);
    const Level level = writer.levels.of(record);
    if (stream(writer.source).journal) text_ += journal_priority(level);
    objects.append(text_, record, level);
  }
}

void Console::write(const Writer& writer, std::string_view bytes) {
  outlet(writer.source).write(stream(writer.source).fd, bytes, &writer);
}

}  // namespace pillion::logs
