#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace pillion::logs {

/// The texts to hide. The cost of a search hardly grows with their number. Use from one thread.
class Masks {
 public:
  static constexpr std::string_view replacement = "***";

  /// `secret` is one clean message.
  void add(std::string_view secret);

  bool occur_in(std::string_view text) { return !secrets_.empty() && !find(text).empty(); }

  /// Appends the first `upto` bytes of `text` to `out`, with one replacement for each stretch of secrets.
  /// To go on with the rest later, pass the result as `covered`: it is how far a secret reaches into it.
  std::size_t hide(std::string_view text, std::size_t upto, std::size_t covered, std::string& out);

  /// The most bytes at the end of a text that could be an incomplete secret.
  std::size_t reach() const { return reach_; }

  /// How many bytes at the end of this text are the beginning of a secret.
  std::size_t incomplete(std::string_view text) const;

 private:
  struct Match {
    std::size_t begin;
    std::size_t end;
  };
  /// Four bytes of a secret, which lie at `offset` in it.
  using Gram = std::uint32_t;
  struct Place {
    std::string_view secret;
    std::size_t offset;
  };

  /// In order of their beginning; valid until the next call.
  const std::vector<Match>& find(std::string_view text);

  std::set<std::string, std::less<>> secrets_;
  std::size_t reach_ = 0;
  std::vector<std::string_view> short_;  // Too short to sample for: each is searched by itself.

  // A text is sampled every `stride_` bytes. That cannot miss a secret whose first `stride_` grams are known.
  std::size_t stride_ = 16;
  std::unordered_multimap<Gram, Place> places_;
  std::vector<bool> sieve_;  // By hash, the grams that `places_` may hold.

  std::vector<Match> matches_;
};

}  // namespace pillion::logs
