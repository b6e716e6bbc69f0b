#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

/// What a message may hold, and how to find the rest quickly. For any thread.
namespace pillion::logs {

/// A stretch of text with no ASCII control character but tab.
struct Stretch {
  std::size_t size = 0;
  bool ascii = true;  ///< May be false though it is.
};

/// The stretch that `bytes` begins with. Nearly every byte of output passes here, sixteen at a time.
inline Stretch leading_stretch(std::string_view bytes) {
  using Lanes = unsigned char __attribute__((vector_size(16)));
  using Words = std::uint64_t __attribute__((vector_size(16)));
  static_assert(std::endian::native == std::endian::little);

  Lanes seen{};
  for (std::size_t at = 0;; at += sizeof(Lanes)) {
    Lanes lanes{};  // Past the end it holds NULs, which stop the search.
    if (bytes.size() - at >= sizeof lanes) {
      std::memcpy(&lanes, bytes.data() + at, sizeof lanes);
    } else {
      bytes.copy(reinterpret_cast<char*>(&lanes), sizeof lanes, at);
    }
    seen |= lanes;
    const auto stops = reinterpret_cast<Words>(((lanes < 0x20) & (lanes != '\t')) | (lanes == 0x7f));
    if ((stops[0] | stops[1]) == 0) continue;
    const int bit = stops[0] != 0 ? std::countr_zero(stops[0]) : 64 + std::countr_zero(stops[1]);
    const auto high = reinterpret_cast<Words>(seen & 0x80);
    return {at + (bit / 8), (high[0] | high[1]) == 0};
  }
}

/// Whether a stretch is valid UTF-8 with none of the control characters U+0080 to U+009F.
bool is_sound(std::string_view stretch);

/// Makes a stretch sound: U+FFFD for what is invalid, nothing for a control character.
void repair(std::string& stretch);

/// The start of the UTF-8 character that the byte at `at` belongs to.
std::size_t character_start(std::string_view text, std::size_t at);

/// How much of `text` is left without a last character whose bytes have not all come.
std::size_t whole_characters(std::string_view text);

}  // namespace pillion::logs
