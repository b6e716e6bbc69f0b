#pragma once

#include "logs/lines.hpp"

namespace pillion::test {

/// For fakes that are their own one Reader.
class BorrowedReader final : public logs::Reader {
 public:
  explicit BorrowedReader(logs::Reader& reader) : reader_(reader) {}

  logs::Excerpt read(logs::LineNumber from, std::size_t max_bytes) override {
    return reader_.read(from, max_bytes);
  }
  void release(logs::LineNumber upto) override { reader_.release(upto); }
  void keep_only_newest(std::uint64_t bytes) override { reader_.keep_only_newest(bytes); }

 private:
  logs::Reader& reader_;
};

}  // namespace pillion::test
