#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "os/buffered_socket.hpp"

namespace pillion::proxy {

/// Finds where a body ends as its bytes pass, and frames them afresh for the next hop, which therefore
/// cannot see another end than Pillion did. Chunk extensions, and trailers that may not pass, are dropped.
class Body {
 public:
  enum class Output { plain, chunked };

  /// To be sent in this order. Valid until the next call.
  struct Piece {
    std::string_view data;
    std::string_view after;
  };

  Body() = default;  ///< None.
  static Body of_length(std::uint64_t length);
  static Body in_chunks(Output output) { return {Step::size_first, output}; }
  static Body until_close(Output output) { return {Step::until_close, output}; }

  /// Takes this body's bytes off the front of `input`, which it may overwrite, and appends to `before`
  /// what must precede them. Nothing if the framing is broken.
  std::optional<Piece> convert(os::Bytes& input, std::string& before);

  /// The sender has closed. The last bytes to send, or nothing if that leaves the body short.
  std::optional<std::string_view> close();

  bool done() const { return step_ == Step::done; }

 private:
  enum class Step : std::uint8_t {
    counted,
    until_close,
    size_first,
    size,
    size_space,
    extension,
    size_lf,
    data,
    data_cr,
    data_lf,
    trailers,
    done,
    broken,
  };

  Body(Step step, Output output) : step_(step), output_(output) {}

  std::string_view take_data(os::Bytes& input);
  std::string_view take_chunks(os::Bytes& input);
  Step after_framing(char byte);
  Step after_size(char byte);
  void take_trailers(os::Bytes& input);
  std::string_view chunk_ending(bool after_data);

  std::uint64_t left_ = 0;
  std::string trailers_;
  std::uint32_t line_size_ = 0;
  Step step_ = Step::done;
  Output output_ = Output::plain;
};

}  // namespace pillion::proxy
