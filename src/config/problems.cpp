#include "config/problems.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "config/limits.hpp"

namespace pillion::config {
namespace {

/// Insertions, deletions, changes and swaps of neighbours.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> older(to.size() + 1);
  std::vector<std::size_t> last(to.size() + 1);
  std::vector<std::size_t> row(to.size() + 1);
  for (std::size_t j = 0; j <= to.size(); ++j) row[j] = j;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    older.swap(last);
    last.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
      if (swapped) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string Origin::text() const {
  const std::string place = line == 0 ? file : format("{}:{}", file, line);
  return printable(place) + (place.empty() || name.empty() ? "" : ": ") + excerpt(name);
}

void Problems::List::add(const Origin& origin, std::string_view message) {
  ++count;
  if (kept.size() < limits::problems_shown) {
    const std::string where = origin.text();
    std::string line = where + (where.empty() ? "" : ": ") + printable(message);
    // Each process finds the same fault in what it has inherited.
    const auto is_same = [&](const auto& other) { return other.second == line; };
    if (std::ranges::any_of(kept, is_same)) return void(++repeats);
    kept.emplace(std::pair(origin.file, origin.line), std::move(line));
  }
}

std::vector<std::string> Problems::List::lines(std::string_view noun_for_rest) const {
  std::vector<std::string> all;
  all.reserve(kept.size() + 1);
  for (const auto& [place, line] : kept) all.push_back(line);
  if (const std::size_t rest = count - repeats - kept.size(); rest > 0)
    all.push_back("and " + counted(rest, noun_for_rest));
  return all;
}

bool Problems::full() const { return count() >= limits::problems_shown; }

Error Problems::error() const { return {join(errors_.lines("more problem"), "\n")}; }

std::string_view nearest(std::string_view typed, std::span<const std::string_view> words) {
  const std::string lower = lower_case(typed.substr(0, limits::name_bytes));
  std::string_view best;
  std::size_t best_distance = std::min<std::size_t>(lower.size() / 3, 3) + 1;
  for (const std::string_view word : words) {
    if (word.size() >= lower.size() + best_distance || lower.size() >= word.size() + best_distance) continue;
    if (const std::size_t distance = edit_distance(lower, word); distance < best_distance) {
      best = word;
      best_distance = distance;
    }
  }
  if (!best.empty() || lower.size() < 3) return best;
  const auto longer =
      std::ranges::find_if(words, [&](std::string_view word) { return word.contains(lower); });
  return longer == words.end() ? best : *longer;
}

}  // namespace pillion::config
