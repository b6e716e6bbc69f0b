#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "logs/output.hpp"
#include "support/borrowed_reader.hpp"

namespace pillion::test {

/// An output that keeps every line in memory.
class FakeOutput final : public logs::Output, public logs::Lines, public logs::Reader {
 public:
  void add(logs::Source source, std::string_view message) {
    records_.push_back(pillion::format("{} {} F {}\n", format_timestamp(WallTime(1'800'000'000s)),
                                       source == logs::Source::out ? "stdout" : "stderr", message));
    if (last_lines) last_lines->add(records_.back());
    changed.notify();
  }

  /// How many lines hold this text.
  std::ptrdiff_t count(std::string_view text) const {
    return std::ranges::count_if(records_, [&](const std::string& line) { return line.contains(text); });
  }

  bool wants(logs::Source /*source*/) const override { return true; }
  bool ships_streams_alike() const override { return true; }
  std::unique_ptr<logs::Tap> tap(Fd /*from*/, logs::Source /*source*/, std::string_view /*label*/) override {
    return nullptr;
  }
  void note(logs::Source source, std::string_view text) override {
    add(source, pillion::format("{}{}", logs::note_prefix, text));
  }
  logs::Lines& lines() override { return *this; }

  logs::LineNumber end() const override { return records_.size(); }
  std::unique_ptr<logs::Reader> open_reader() override { return std::make_unique<BorrowedReader>(*this); }
  logs::Excerpt read(logs::LineNumber from, std::size_t /*max_bytes*/) override {
    while (from < end() && records_[from].empty()) ++from;
    return {from, from < end() ? std::string_view(records_[from]) : ""};
  }
  void release(logs::LineNumber /*upto*/) override {}
  void keep_only_newest(std::uint64_t /*bytes*/) override {}
  void skip_to(logs::LineNumber number) override { records_.resize(std::max(end(), number)); }

 private:
  std::vector<std::string> records_;  ///< Empty where a number was skipped.
};

}  // namespace pillion::test
