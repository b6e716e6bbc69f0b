#pragma once

#include <string>
#include <string_view>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pillion::cli::top {

/// Parameters of SGR.
struct Style {
  std::string_view colour{};
  std::string_view plain{};  ///< What does not need colour, such as bold.
};

/// How many columns a text takes.
inline std::size_t width_of(std::string_view text) {
  const std::size_t most = 2 * text.size();
  return most - (format("{:{}}", text, most).size() - text.size());
}

/// One row of the terminal. Each text is made printable here, and put at its column by number, so a
/// character whose width the terminal sees otherwise shifts nothing else.
class Line {
 public:
  Line(std::size_t columns, bool has_colour, Style background = {})
      : columns_(columns), has_colour_(has_colour), background_(background) {
    if (!background.colour.empty()) put(std::string(columns, ' ')).at(0);
  }

  Line& at(std::size_t column) {
    column_ = column;
    return *this;
  }
  std::size_t column() const { return column_; }
  std::size_t room() const { return columns_ - std::min(column_, columns_); }

  /// What does not fit in `most` columns ends in an ellipsis.
  Line& put(std::string_view text, Style style = {}, std::size_t most = SIZE_MAX) {
    most = std::min(most, room());
    if (most == 0 || text.empty()) return *this;
    std::string shown = printable(text);
    if (width_of(shown) > most) shown = format("{:.{}}…", shown, most - 1);
    text_ += format("\x1b[{}G\x1b[0", column_ + 1);
    for (const std::string_view part : {has_colour_ ? background_.colour : background_.plain,
                                        has_colour_ ? style.colour : "", style.plain}) {
      if (!part.empty()) text_.append(1, ';').append(part);
    }
    text_.append(1, 'm').append(shown);
    column_ += width_of(shown);
    return *this;
  }

  std::string take() { return std::move(text_); }

 private:
  std::size_t columns_;
  bool has_colour_;
  Style background_;  ///< With colour, its `colour` alone counts.
  std::size_t column_ = 0;
  std::string text_;
};

}  // namespace pillion::cli::top
