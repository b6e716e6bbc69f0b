#define FMT_HEADER_ONLY
#define SPDLOG_FMT_EXTERNAL
#include "base/log.hpp"

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <utility>

#include "base/file.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace pillion::log {
namespace {

struct LevelNames {
  spdlog::level::level_enum spdlog;
  std::string_view word;
  int syslog;
};

LevelNames names_of(Level level) {
  switch (level) {
    case Level::debug: return {spdlog::level::debug, "debug", 7};
    case Level::info: return {spdlog::level::info, "info", 6};
    case Level::warning: return {spdlog::level::warn, "warning", 4};
    case Level::error: return {spdlog::level::err, "error", 3};
  }
  std::unreachable();
}

Level level_of(spdlog::level::level_enum level) {
  for (const Level ours : {Level::debug, Level::info, Level::warning}) {
    if (names_of(ours).spdlog == level) return ours;
  }
  return Level::error;
}

/// Messages quote what servers and users sent, so control characters are made visible.
std::string render(Style style, Level level, WallTime time, std::string_view message) {
  const LevelNames names = names_of(level);
  const std::string text = printable(message);
  switch (style) {
    case Style::plain:
      if (level == Level::info) return format("pillion: {}\n", text);
      return format("pillion: {}: {}\n", names.word, text);
    case Style::journal: return format("<{}>{}\n", names.syslog, text);
    case Style::json: {
      json::Writer out;
      out.begin_object().field("time", format_timestamp(time)).field("source", "pillion");
      out.field("level", names.word).field("message", text).end_object();
      return out.take() + '\n';
    }
  }
  std::unreachable();
}

class Sink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit Sink(Options options) : options_(std::move(options)) {}

 protected:
  void sink_it_(const spdlog::details::log_msg& entry) override {
    const Level level = level_of(entry.level);
    const std::string line =
        render(options_.style, level, entry.time, {entry.payload.data(), entry.payload.size()});
    if (options_.sink) return options_.sink(level, line);
    std::ignore = write_all(STDERR_FILENO, line);
  }
  void flush_() override {}

 private:
  Options options_;
};

/// The program's one piece of global state: diagnostics come from every layer.
spdlog::logger& logger() {
  static spdlog::logger instance("pillion", std::make_shared<Sink>(Options{}));
  return instance;
}

}  // namespace

void configure(Options options) {
  logger().set_level(names_of(options.threshold).spdlog);
  logger().sinks() = {std::make_shared<Sink>(std::move(options))};
}

void write(Level level, std::string_view message) {
  logger().log(names_of(level).spdlog, spdlog::string_view_t(message.data(), message.size()));
}

}  // namespace pillion::log
