#define FMT_HEADER_ONLY
#define SPDLOG_FMT_EXTERNAL
#include "base/log.hpp"

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "base/file.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace pillion::log {
namespace {

// By Level.
constexpr std::array spdlog_levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                   spdlog::level::err};
constexpr std::array journal_patterns{"<7>%v", "<6>%v", "<4>%v", "<3>%v"};

/// The program's one piece of global state: diagnostics come from every layer.
struct State {
  Options options;
  /// One for each Level, as each has its own pattern. Built by its first message, since most runs have none.
  std::array<std::unique_ptr<spdlog::logger>, spdlog_levels.size()> loggers{};
};

State& state() {
  static State instance;
  return instance;
}

const char* pattern_for(Style style, Level level) {
  switch (style) {
    case Style::plain: return level == Level::info ? "pillion: %v" : "pillion: %l: %v";
    case Style::journal: return journal_patterns.at(std::to_underlying(level));
    case Style::json: return R"({"time":"%*","source":"pillion","level":"%l","message":%v})";
  }
  std::unreachable();
}

/// "%*" in a pattern. spdlog's own flags for the time have libc read the zone's file, even for UTC.
class Timestamp final : public spdlog::custom_flag_formatter {
  void format(const spdlog::details::log_msg& entry, const std::tm&, spdlog::memory_buf_t& line) override {
    line.append(format_timestamp(entry.time));
  }
  std::unique_ptr<custom_flag_formatter> clone() const override { return std::make_unique<Timestamp>(); }
};

class Sink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit Sink(Level level) : level_(level) {
    auto formatter = std::make_unique<spdlog::pattern_formatter>();
    formatter->add_flag<Timestamp>('*').set_pattern(pattern_for(state().options.style, level));
    set_formatter(std::move(formatter));
  }

 private:
  void sink_it_(const spdlog::details::log_msg& entry) override {
    spdlog::memory_buf_t line;
    formatter_->format(entry, line);
    if (const auto& take = state().options.sink) return take(level_, {line.data(), line.size()});
    std::ignore = write_all(STDERR_FILENO, {line.data(), line.size()});
  }
  void flush_() override {}

  Level level_;
};

}  // namespace

void configure(Options options) { state() = {std::move(options)}; }

void write(Level level, std::string_view message) {
  auto& [options, loggers] = state();
  if (level < options.threshold) return;
  auto& logger = loggers.at(std::to_underlying(level));
  try {
    if (!logger) {
      logger = std::make_unique<spdlog::logger>("pillion", std::make_shared<Sink>(level));
      logger->set_level(spdlog::level::debug);
    }
    // Messages quote what servers and users sent, so control characters are made visible.
    std::string text = printable(message);
    if (options.style == Style::json) text = json::Writer().value(text).take();
    logger->log(spdlog_levels.at(std::to_underlying(level)), text);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a lost message must not fail its caller.
  }
}

}  // namespace pillion::log
