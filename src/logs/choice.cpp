#include "logs/choice.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "config/copy_name.hpp"
#include "logs/store.hpp"

namespace pillion::logs {

Result<Choice> Choice::of(const std::vector<std::string>& names, Store& store) {
  Choice choice;
  if (names.empty()) choice.patterns_.emplace_back("*");
  for (const std::string& name : names) {
    if (const Result<> added = choice.add(name, store); !added) return std::unexpected(added.error());
  }
  return choice;
}

Result<> Choice::add(const std::string& name, Store& store) {
  const auto exists = [&](const std::string& process) {
    store.reopen(process);
    return store.logs().contains(process);
  };
  const auto copy = config::CopyName::parse(name);
  if (exists(name)) {
    whole_.insert(name);
  } else if (copy && exists(std::string(copy->process))) {
    copies_[std::string(copy->process)].insert(copy->number);
  } else if (std::ranges::any_of(std::views::keys(store.logs()), std::bind_front(matches_name, name))) {
    patterns_.push_back(name);
  } else {
    return fail("there is no process named \"{}\"", excerpt(name));
  }
  return {};
}

std::optional<Choice::Copies> Choice::copies_of(const std::string& process) const {
  const auto fits = [&](const std::string& pattern) { return matches_name(pattern, process); };
  if (whole_.contains(process) || std::ranges::any_of(patterns_, fits)) return Copies();
  return copies_.contains(process) ? std::optional(copies_.at(process)) : std::nullopt;
}

unsigned Choice::copy_of(const Record& record) {
  std::string_view message = record.message;
  if (message.starts_with(note_prefix)) message.remove_prefix(note_prefix.size());
  const std::size_t end = message.substr(0, 7).find("] ");
  if (!message.starts_with('[') || end == std::string_view::npos) return 1;
  return parse_integer<unsigned>(message.substr(1, end - 1)).value_or(1);
}

}  // namespace pillion::logs
