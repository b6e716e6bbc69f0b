#include "logs/splitter.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/text.hpp"
#include "logs/text.hpp"

namespace pillion::logs {
namespace {

/// A long line is worked off each time exactly this much has gathered, so that reads have no say in the
/// result. It leaves room beyond the longest secret, which is one message.
constexpr std::size_t window = 3 * message_limit;

constexpr char escape_byte = '\x1b';

bool has_substance(std::string_view text) {
  return std::ranges::any_of(text,
                             [](unsigned char byte) { return byte >= 0x80 || std::isalnum(byte) != 0; });
}

}  // namespace

void Splitter::feed(std::string_view bytes, Batch& out) {
  while (!bytes.empty()) {
    if (escape_ != Escape::none) {
      if (continue_escape(bytes.front())) bytes.remove_prefix(1);
      continue;
    }
    const Stretch stretch = leading_stretch(bytes);
    const std::string_view text = bytes.substr(0, stretch.size);
    if (text.size() == bytes.size()) return on_text(text, out);

    const char control = bytes[text.size()];
    bytes.remove_prefix(text.size() + 1);
    if (control == '\n' && !in_line() && text.size() <= out.room() && (stretch.ascii || is_sound(text)) &&
        !masks_.occur_in(text)) {
      out.add(text);
      returned_ = redrawn_ = false;
    } else {
      on_text(text, out);
      on_control(control, out);
    }
  }
  if (!in_line()) {
    line_.shrink_to_fit();
    hidden_.shrink_to_fit();
  }
}

void Splitter::finish(Batch& out) {
  if (in_line()) end_line(out);
}

std::string Splitter::preview() const {
  std::string text = line_.substr(0, whole_characters(line_));
  repair(text);
  std::string shown = hidden_;
  masks_.hide(text, text.size() - masks_.incomplete(text), covered_, shown);
  return shown;
}

bool Splitter::continue_escape(char byte) {
  const Escape state = std::exchange(escape_, Escape::none);
  const bool visible = byte >= ' ' && byte <= '~';
  switch (state) {
    case Escape::none: return false;
    case Escape::begun:
      if (byte == '[') escape_ = Escape::control;
      if (std::string_view("]PX^_").contains(byte)) escape_ = Escape::string;
      [[fallthrough]];
    case Escape::intermediate:
      if (visible && byte < '0') escape_ = Escape::intermediate;
      return visible;
    case Escape::control:
      if (visible && byte < '@') escape_ = Escape::control;
      return visible;
    case Escape::string:
      // A string that is never terminated must not swallow the lines after it.
      if (byte == '\n' || byte == '\a' || byte == escape_byte) return false;
      escape_ = Escape::string;
      return true;
  }
  std::unreachable();
}

void Splitter::on_control(char byte, Batch& out) {
  if (byte == '\n') end_line(out);
  if (byte == '\r') returned_ = redrawn_ = true;
  if (byte == escape_byte) escape_ = Escape::begun;
}

void Splitter::on_text(std::string_view text, Batch& out) {
  while (!text.empty()) {
    if (returned_) clear_line();
    const std::string_view part = text.substr(0, window - line_.size());
    line_ += part;
    text.remove_prefix(part.size());
    if (line_.size() == window) spill(out);
  }
}

void Splitter::spill(Batch& out) {
  const std::string broken_off = line_.substr(whole_characters(line_));
  line_.resize(line_.size() - broken_off.size());
  repair(line_);
  const std::size_t settled = character_start(line_, line_.size() - std::min(line_.size(), masks_.reach()));
  covered_ = masks_.hide(line_, settled, covered_, hidden_);
  line_.erase(0, settled).append(broken_off);
  add_full_messages(out);
}

void Splitter::end_line(Batch& out) {
  if (!leading_stretch(line_).ascii) repair(line_);
  masks_.hide(line_, line_.size(), covered_, hidden_);
  add_full_messages(out);
  out.add(hidden_);
  clear_line();
  redrawn_ = false;
}

void Splitter::add_full_messages(Batch& out) {
  std::string_view rest = hidden_;
  while (rest.size() > out.room()) {
    const std::size_t size = character_start(rest, out.room());
    out.add_piece(rest.substr(0, size));
    rest.remove_prefix(size);
  }
  hidden_.erase(0, hidden_.size() - rest.size());
}

void Splitter::clear_line() {
  line_.clear();
  hidden_.clear();
  covered_ = 0;
  returned_ = false;
}

void add_text(std::string_view text, Masks& masks, Batch& out) {
  Splitter splitter(masks);
  splitter.feed(text, out);
  splitter.finish(out);
}

void add_secret(std::string_view secret, Masks& masks) {
  std::string lines(trim(secret));
  std::ranges::replace(lines, '\r', '\n');
  Masks none;
  Batch batch;
  batch.begin({}, Source::out);
  add_text(lines, none, batch);
  for (std::string_view records = batch.records(); !records.empty();) {
    const std::string_view line = trim(Record::take(records).message);
    // The braces around a JSON key give nothing away, and hiding them everywhere would ruin the output.
    if (batch.count() == 1 || has_substance(line)) masks.add(line);
  }
}

}  // namespace pillion::logs
