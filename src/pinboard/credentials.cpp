#include "pinboard/credentials.hpp"

#include <openssl/crypto.h>

#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pillion::pinboard {

Credentials::Credentials(RandomHex random) : random_(std::move(random)), key_(random_(key_bytes)) {}

void Credentials::next_attempt() {
  latest_ = Attempt{std::to_underlying(latest_) + 1};
  challenge_ = random_(16);
  challenge_value_ = random_(16);
}

std::string Credentials::secret() const { return format("{}{:08x}", key_, std::to_underlying(latest_)); }

std::optional<Attempt> Credentials::recognise(std::string_view secret) const {
  if (secret.size() < key_.size() + 8 || ::CRYPTO_memcmp(secret.begin(), key_.data(), key_.size()) != 0) {
    return std::nullopt;
  }
  const auto number = parse_integer<std::uint64_t>(secret.substr(key_.size()), 16);
  if (!number || *number == 0 || Attempt{*number} > latest_) return std::nullopt;
  return Attempt{*number};
}

bool Credentials::is_well_formed(std::string_view secret) {
  return secret.size() == (2 * key_bytes) + 8 &&
         secret.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool Credentials::accept_probe(std::string_view challenge) {
  if (challenge.empty() || challenge != challenge_) return false;
  probed_ = latest_;
  return true;
}

}  // namespace pillion::pinboard
