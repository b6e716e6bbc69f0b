#include "config/shell_syntax.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "config/environment.hpp"
#include "config/limits.hpp"
#include "config/text.hpp"

namespace pillion::config {
namespace {

constexpr std::string_view word_enders = " \t\n;&|<>()";

class ScriptSplitter {
 public:
  ScriptSplitter(std::string_view script, const Environment& variables)
      : script_(script), rest_(script), variables_(variables) {}

  std::optional<std::vector<ShellCommand>> split() {
    for (skip_blanks(); understood_ && !rest_.empty(); skip_blanks()) take_token();
    // A script that ends in "&&" or "|" is the shell's to refuse.
    if (!begun_ && command_.joined_by != ";" && command_.joined_by != "&") understood_ = false;
    if (begun_) commands_.push_back(std::move(command_));
    return understood_ ? std::optional(std::move(commands_)) : std::nullopt;
  }

 private:
  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  void skip_blanks() {
    while (take(" ") || take("\t") || take("\\\n")) {
    }
  }

  void take_token() {
    if (rest_.starts_with('#')) return rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    if (take("\n")) return begun_ ? end_command(";") : void();
    for (const std::string_view joiner : {"&&", "||", "|", "&", ";"}) {
      if (take(joiner)) return end_command(joiner);
    }
    begun_ = true;
    if (!take_redirection()) add_word();
  }

  void end_command(std::string_view joiner) {
    if (!begun_) understood_ = false;
    command_.in_background = joiner == "&";
    commands_.push_back(std::move(command_));
    command_ = {.joined_by = joiner};
    begun_ = false;
  }

  bool take_redirection() {
    const std::size_t sign = rest_.find_first_not_of("0123456789");
    if (sign == std::string_view::npos || (rest_[sign] != '<' && rest_[sign] != '>')) return false;
    if (sign > 1) understood_ = false;  // To dash, the 10 of "10>file" is a word.
    rest_.remove_prefix(sign);
    if (!take(">>") && !take(">&") && !take("<&") && !take("<>") && !take(">|")) rest_.remove_prefix(1);
    skip_blanks();
    take_word();
    return true;
  }

  void add_word() {
    ShellWord word = take_word();
    const std::string_view written = script_.substr(word.offset, offset() - word.offset);
    const std::string_view name = leading_identifier(written);
    const bool comes_first = command_.words.empty();
    if (comes_first && !name.empty() && written.substr(name.size()).starts_with('=')) {
      command_.assigned.push_back(name);
    } else if (comes_first && is_listed(written, "if then else elif fi while until do done ! { }")) {
      command_.after_keyword = true;
    } else {
      if (comes_first && is_listed(written, "case [[ function select coproc")) understood_ = false;
      command_.words.push_back(std::move(word));
    }
  }

  ShellWord take_word() {
    ShellWord word{.offset = offset()};
    while (understood_ && !rest_.empty() && !word_enders.contains(rest_[0])) take_piece(word, false);
    if (offset() == word.offset) understood_ = false;
    return word;
  }

  // NOLINTBEGIN(misc-no-recursion): `depth_` bounds it.

  /// One character, quoted text or expansion.
  void take_piece(ShellWord& word, bool quoted) {
    const char first = take_bytes(rest_, 1)[0];
    if (first == '$') return take_expansion(word, quoted);
    if (first == '\\') return take_escaped(word, quoted);
    if (first == '`') {
      word.complete = false;
      if (take_up_to('`').contains('\\')) understood_ = false;
    } else if (!quoted && first == '\'') {
      append(word, take_up_to('\''));
    } else if (!quoted && first == '"') {
      while (understood_ && !take_closing("\"")) take_piece(word, true);
    } else if (!quoted && std::string_view("*?{").contains(first)) {
      word.complete = false;
    } else {
      append(word, {&first, 1});
    }
  }

  void take_expansion(ShellWord& word, bool quoted) {
    const bool braced = rest_.starts_with('{');
    const std::string_view name = leading_identifier(rest_.substr(braced ? 1 : 0));
    if (!name.empty() && take(braced ? format("{{{}}}", name) : std::string(name))) {
      const std::string_view value = variable(variables_, name);
      word.uses_variable = true;
      if (trim(value).empty() || value.find_first_of("*?[") != std::string_view::npos) word.complete = false;
      return append(word, value);
    }
    word.complete = false;
    if (take("{")) {
      skip_nested("}");
    } else if (take("(")) {
      skip_nested(")");
    } else if (rest_.starts_with('[') || (!quoted && rest_.starts_with('\''))) {
      understood_ = false;
    }
  }

  /// The rest of "${...}" or "$(...)".
  void skip_nested(std::string_view closing) {
    if (++depth_ > limits::nesting) understood_ = false;
    const bool is_command = closing == ")";
    ShellWord ignored{.complete = false};
    while (understood_ && !take_closing(closing)) {
      // Each of these can hide the closing mark from one shell and not from another.
      const bool doubtful =
          is_command ? rest_.starts_with('#') || rest_.starts_with("case") || rest_.starts_with("<<")
                     : rest_.starts_with('\'');
      if (doubtful) understood_ = false;
      if (is_command && take("(")) {
        skip_nested(")");
      } else {
        take_piece(ignored, false);
      }
    }
    --depth_;
  }

  // NOLINTEND(misc-no-recursion)

  void take_escaped(ShellWord& word, bool quoted) {
    if (take("\n")) return;
    if (rest_.empty() || (quoted && !std::string_view("$`\"\\").contains(rest_[0])))
      return append(word, "\\");
    append(word, take_bytes(rest_, 1));
  }

  /// True at the end of the script too, which is then not understood.
  bool take_closing(std::string_view mark) {
    if (rest_.empty()) understood_ = false;
    return rest_.empty() || take(mark);
  }

  std::string_view take_up_to(char mark) {
    const std::string_view text = take_bytes(rest_, rest_.find(mark));
    take_closing({&mark, 1});
    return text;
  }

  static void append(ShellWord& word, std::string_view text) {
    constexpr std::size_t longest_path = 4096;
    if (word.text.size() + text.size() > longest_path) word.complete = false;
    if (word.complete) word.text += text;
  }

  std::size_t offset() const { return script_.size() - rest_.size(); }

  std::string_view script_;
  std::string_view rest_;
  const Environment& variables_;
  std::vector<ShellCommand> commands_;
  ShellCommand command_;
  bool begun_ = false;  ///< Something of `command_` has been read.
  bool understood_ = true;
  std::size_t depth_ = 0;
};

}  // namespace

std::optional<std::vector<ShellCommand>> split_script(std::string_view script, const Environment& variables) {
  return ScriptSplitter(script, variables).split();
}

}  // namespace pillion::config
