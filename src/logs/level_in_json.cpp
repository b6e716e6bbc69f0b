#include "base/json.hpp"
#include "base/text.hpp"
#include "logs/level.hpp"

namespace pillion::logs {
namespace {

/// Stops the parser at the first level.
class LevelFinder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, LevelFinder> {
 public:
  // NOLINTBEGIN(readability-identifier-naming): RapidJSON's names.
  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    const auto is = [key = std::string_view(text, size)](std::string_view name) {
      return key.size() == name.size() && equal_ignoring_case(key, name);
    };
    if (depth_ == 1) in_log_ = is("log");
    at_level_ = depth_ == 1 ? is("level") || is("severity") || is("levelname") || is("log.level")
                            : depth_ == 2 && in_log_ && is("level");
    return true;
  }
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (at_level_) found = level_named({text, size});
    return !found;
  }
  /// As pino and bunyan number them.
  bool Uint(unsigned number) {
    using enum Level;
    constexpr std::array by_tens{trace, debug, info, warning, error, fatal};
    if (at_level_ && number >= 10 && number <= 60) found = by_tens[(number / 10) - 1];
    return !found;
  }
  bool StartObject() { return enter(); }
  bool StartArray() { return enter(); }
  bool EndObject(rapidjson::SizeType /*members*/) { return leave(); }
  bool EndArray(rapidjson::SizeType /*items*/) { return leave(); }
  // NOLINTEND(readability-identifier-naming)

  std::optional<Level> found;

 private:
  bool enter() {
    at_level_ = false;
    return ++depth_ < json::reply_limits::depth;
  }
  bool leave() {
    at_level_ = false;
    --depth_;
    return true;
  }

  unsigned depth_ = 0;
  bool at_level_ = false;
  bool in_log_ = false;
};

}  // namespace

std::optional<Level> level_in_json(std::string_view text) {
  thread_local rapidjson::Reader reader;  // It keeps its buffer.
  rapidjson::MemoryStream stream(text.data(), text.size());
  LevelFinder finder;
  reader.Parse<rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseNanAndInfFlag>(stream, finder);
  return finder.found;
}

}  // namespace pillion::logs
