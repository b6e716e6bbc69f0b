#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace pillion::pinboard {

/// Gives that many random bytes, as hexadecimal.
using RandomHex = std::function<std::string(std::size_t bytes)>;

/// Which register call something belongs to, counted from 1.
enum class Attempt : std::uint64_t {};

/// What proves to Pillion that a request is Pinboard's, and to Pinboard that the port is Pillion's.
///
/// Each register call has a proxy secret of its own: the same 256 random bits, then the call's number.
/// So a request shows which session Pinboard placed its id on. That matters because a session whose reply
/// was lost, or that was replaced, gets requests too, and nobody renews it.
class Credentials {
 public:
  explicit Credentials(RandomHex random);

  /// The part of every secret that must stay secret.
  const std::string& key() const { return key_; }

  /// Makes the secret and the challenge for the next register call.
  void next_attempt();
  /// The latest call made the session that is now kept alive.
  void adopt() { session_ = latest_; }

  std::string secret() const;
  const std::string& challenge() const { return challenge_; }
  const std::string& challenge_value() const { return challenge_value_; }
  Attempt session() const { return session_; }

  /// The register call that this secret was made for, if any. It compares the key in constant time.
  std::optional<Attempt> recognise(std::string_view secret) const;

  /// Whether it has the form of a secret, and so may be that of an earlier Pillion at this address.
  static bool is_well_formed(std::string_view secret);

  /// Whether this is the latest challenge, whose probe then counts as arrived.
  bool accept_probe(std::string_view challenge);
  bool probed() const { return probed_.has_value(); }
  bool latest_probed() const { return probed_ == latest_; }

 private:
  static constexpr std::size_t key_bytes = 32;

  RandomHex random_;
  std::string key_;
  std::string challenge_;
  std::string challenge_value_;
  Attempt latest_{};
  Attempt session_{};
  std::optional<Attempt> probed_;
};

}  // namespace pillion::pinboard
