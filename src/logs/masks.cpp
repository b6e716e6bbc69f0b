#include "logs/masks.hpp"

#include <algorithm>
#include <cstring>

namespace pillion::logs {
namespace {

constexpr std::size_t gram_size = 4;
constexpr std::size_t shortest_sampled = 6;
constexpr unsigned sieve_bits = 17;

std::uint32_t gram_at(std::string_view text, std::size_t at) {
  std::uint32_t gram = 0;
  std::memcpy(&gram, text.data() + at, gram_size);
  return gram;
}

std::size_t sieve_slot(std::uint32_t gram) { return (gram * 0x9e3779b1U) >> (32 - sieve_bits); }

}  // namespace

void Masks::add(std::string_view secret) {
  if (secret.empty()) return;
  const auto [kept, is_new] = secrets_.emplace(secret);
  if (!is_new) return;
  reach_ = std::max(reach_, secret.size() - 1);
  if (secret.size() < shortest_sampled) return short_.push_back(*kept);
  stride_ = std::min(stride_, secret.size() - gram_size + 1);
  sieve_.resize(std::size_t{1} << sieve_bits);
  for (std::size_t offset = 0; offset < stride_; ++offset) {
    const Gram gram = gram_at(secret, offset);
    sieve_[sieve_slot(gram)] = true;
    places_.emplace(gram, Place{*kept, offset});
  }
}

const std::vector<Masks::Match>& Masks::find(std::string_view text) {
  matches_.clear();
  for (const std::string_view secret : short_) {
    for (auto at = text.find(secret); at != std::string_view::npos; at = text.find(secret, at + 1)) {
      matches_.push_back({at, at + secret.size()});
    }
  }
  for (std::size_t at = 0; !places_.empty() && at + gram_size <= text.size(); at += stride_) {
    const Gram gram = gram_at(text, at);
    if (!sieve_[sieve_slot(gram)]) continue;
    for (auto [entry, last] = places_.equal_range(gram); entry != last; ++entry) {
      const auto [secret, offset] = entry->second;
      if (offset > at || !text.substr(at - offset).starts_with(secret)) continue;
      matches_.push_back({at - offset, at - offset + secret.size()});
    }
  }
  std::ranges::sort(matches_, {}, &Match::begin);
  return matches_;
}

std::size_t Masks::hide(std::string_view text, std::size_t upto, std::size_t covered, std::string& out) {
  std::size_t done = covered;
  for (const Match& match : find(text)) {
    if (match.begin >= upto) break;
    if (match.begin >= done) out.append(text.substr(done, match.begin - done)).append(replacement);
    done = std::max(done, match.end);
  }
  if (done >= upto) return done - upto;
  out += text.substr(done, upto - done);
  return 0;
}

std::size_t Masks::incomplete(std::string_view text) const {
  for (std::size_t size = std::min(reach_, text.size()); size > 0; --size) {
    const std::string_view ending = text.substr(text.size() - size);
    const auto next = secrets_.upper_bound(ending);
    if (next != secrets_.end() && next->starts_with(ending)) return size;
  }
  return 0;
}

}  // namespace pillion::logs
