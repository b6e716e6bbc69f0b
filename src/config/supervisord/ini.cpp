#include "config/supervisord/ini.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "config/text.hpp"
#include "config/typography.hpp"

namespace pillion::config::supervisord {
namespace {

constexpr std::size_t none = std::string_view::npos;
constexpr std::string_view no_break_space = "\xC2\xA0";

/// To Python, a no-break space is white space too.
std::string_view strip(std::string_view text) {
  for (text = trim(text); text.starts_with(no_break_space);) text = trim(text.substr(no_break_space.size()));
  while (text.ends_with(no_break_space)) text = trim(text.substr(0, text.size() - no_break_space.size()));
  return text;
}

/// configparser weighs the first ";" and the first "#", then the second of each, and so on. So a later "#"
/// can win over a ";" that also follows a space.
std::size_t start_of_comment(std::string_view line) {
  const auto if_after_space = [line](std::size_t at) {
    if (at == none || at == 0) return at;
    return trim(line.substr(at - 1, 1)).empty() || line.substr(0, at).ends_with(no_break_space) ? at : none;
  };
  std::size_t semicolon = line.find(';');
  std::size_t hash = line.find('#');
  while (semicolon != none || hash != none) {
    if (const std::size_t start = std::min(if_after_space(semicolon), if_after_space(hash)); start != none)
      return start;
    if (semicolon != none) semicolon = line.find(';', semicolon + 1);
    if (hash != none) hash = line.find('#', hash + 1);
  }
  return none;
}

class IniParser {
 public:
  IniParser(const std::string& file, Ini& ini, Problems& problems)
      : file_(file), ini_(ini), problems_(problems) {}

  void add_line(std::string_view line) {
    ++number_;
    const std::size_t comment = start_of_comment(line);
    const std::string_view content = strip(line.substr(0, comment));
    if (content.empty()) {
      blank_lines_ += comment == none ? 1 : 0;
      return;
    }
    const std::string_view margin(line.begin(), content.begin());
    const std::size_t indent = margin.size() - std::ranges::count(margin, no_break_space.front());
    const std::size_t blank_lines = std::exchange(blank_lines_, 0);
    if (entry_ != nullptr && indent > indent_) return continue_entry(content, blank_lines);

    indent_ = indent;
    entry_ = nullptr;
    const std::size_t bracket = content.rfind(']');
    if (content.starts_with('[') && bracket != none && bracket > 1)
      return begin_section(strip(content.substr(1, bracket - 1)));
    begin_entry(content);
  }

 private:
  void begin_section(std::string_view header) {
    const std::size_t colon = header.find(':');
    const std::string name =
        colon == none ? std::string(header)
                      : format("{}:{}", strip(header.substr(0, colon)), strip(header.substr(colon + 1)));
    section_ = &ini_.try_emplace(name, Origin{file_, number_, format("[{}]", excerpt(name))}).first->second;
  }

  void begin_entry(std::string_view content) {
    const std::size_t mark = content.find_first_of("=:");
    const std::string key = lower_case(strip(content.substr(0, mark)));
    if (mark == none || key.empty()) {
      const auto odd = odd_character_in(content);
      return problems_.add({file_, number_}, odd ? "the line has " + *odd
                                                 : "write [SECTION] or KEY = VALUE, or indent a line that "
                                                   "goes on with the value above");
    }
    if (section_ == nullptr)
      return problems_.add({file_, number_},
                           "this is in no section; put a line such as [program:web] above it");
    entry_ = &section_->entries[key];
    *entry_ = {std::string(strip(content.substr(mark + 1))),
               {file_, number_, format("{} {}", section_->origin.name, excerpt(key))}};
  }

  void continue_entry(std::string_view content, std::size_t blank_lines) {
    entry_->text.append(blank_lines + 1, '\n').append(content);
    const std::string_view word = strip(content.substr(0, content.find('=')));
    if (content.starts_with("[program:") ||
        is_listed(word,
                  "command autostart autorestart directory environment stdout_logfile stderr_logfile "
                  "redirect_stderr startsecs stopwaitsecs numprocs priority user")) {
      problems_.warn({file_, number_, entry_->origin.name},
                     "this line is indented, and so is part of that value; if it is not meant to be, remove "
                     "the space before it");
    }
  }

  const std::string& file_;
  Ini& ini_;
  Problems& problems_;
  unsigned number_ = 0;
  IniSection* section_ = nullptr;
  Entry* entry_ = nullptr;
  std::size_t indent_ = 0;       ///< Of the line that began `entry_`.
  std::size_t blank_lines_ = 0;  ///< They count only inside a value.
};

}  // namespace

void parse_ini(std::string_view text, const std::string& file, Ini& ini, Problems& problems) {
  IniParser parser(file, ini, problems);
  while (!text.empty()) parser.add_line(take_line(text));
}

}  // namespace pillion::config::supervisord
