#include "config/words.hpp"

#include "config/text.hpp"

namespace pillion::config {
namespace {

/// Takes the rest of a quotation off the line, and its closing quote. False if there is none.
bool add_quotation(std::string_view& line, char quote, std::string& word) {
  while (!line.empty() && line.front() != quote) {
    if (quote == '"' && (line.starts_with(R"(\")") || line.starts_with(R"(\\)"))) line.remove_prefix(1);
    word += take_bytes(line, 1);
  }
  return !take_bytes(line, 1).empty();
}

}  // namespace

Result<std::vector<std::string>> split_words(std::string_view line) {
  std::vector<std::string> words;
  bool is_in_word = false;
  while (!line.empty()) {
    const char letter = take_bytes(line, 1).front();
    const bool is_space = std::string_view(" \t\r\n").contains(letter);
    if (!is_space && !is_in_word) words.emplace_back();
    is_in_word = !is_space;
    if (letter == '"' || letter == '\'') {
      if (!add_quotation(line, letter, words.back())) return fail("a quote is not closed");
    } else if (letter == '\\') {
      if (line.empty()) return fail("it ends in a backslash");
      words.back() += take_bytes(line, 1);
    } else if (!is_space) {
      words.back() += letter;
    }
  }
  return words;
}

}  // namespace pillion::config
