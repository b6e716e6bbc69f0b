#include "logs/choice.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "config/copy_name.hpp"
#include "config/limits.hpp"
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
  } else if (!add_copies_fitting(name, store)) {
    return fail("there is no process named \"{}\"", excerpt(name));
  }
  return {};
}

bool Choice::add_copies_fitting(const std::string& pattern, Store& store) {
  bool has_found = false;
  for (const std::string& process : std::views::keys(store.logs())) {
    const std::vector<unsigned> numbers =
        config::CopyName::fitting(pattern, process, config::limits::replicas);
    has_found = has_found || !numbers.empty();
    if (numbers.size() == config::limits::replicas) {
      whole_.insert(process);
    } else if (!numbers.empty()) {
      copies_[process].insert(numbers.begin(), numbers.end());
    }
  }
  return has_found;
}

std::optional<Choice::Copies> Choice::copies_of(const std::string& process) const {
  const auto fits = [&](const std::string& pattern) { return matches_name(pattern, process); };
  if (whole_.contains(process) || std::ranges::any_of(patterns_, fits)) return Copies();
  return copies_.contains(process) ? std::optional(copies_.at(process)) : std::nullopt;
}

}  // namespace pillion::logs
