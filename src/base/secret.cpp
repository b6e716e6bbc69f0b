#include "base/secret.hpp"

#include <algorithm>
#include <cctype>

#include "base/file.hpp"
#include "base/text.hpp"

namespace pillion {

Result<std::string> read_secret(const SecretSource& source) {
  constexpr std::size_t size_limit = 65536;

  const auto raw = source.file.empty() ? source.value : read_file(source.file, size_limit);
  if (!raw) return raw;
  std::string_view text = *raw;
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  text = trim(text);

  const std::string origin = source.file.empty() ? "the value" : source.file;
  if (text.empty()) return fail("{} is empty", origin);
  if (std::ranges::any_of(text, [](unsigned char byte) { return std::iscntrl(byte) != 0; })) {
    return fail("{} must hold the secret alone, on one line of UTF-8 text", origin);
  }
  return std::string(text);
}

Secret::Secret(const SecretSource& source, std::function<void(const std::string&)> learn)
    : learn_(std::move(learn)) {
  take(read_secret(source));
  if (!source.file.empty()) file_.emplace([source] { return read_secret(source); }, last_);
}

const std::string& Secret::current() {
  if (file_) take(*file_->get());
  return last_;
}

void Secret::take(Result<std::string> value) {
  if (!value || *value == last_) return;
  last_ = std::move(*value);
  if (learn_) learn_(last_);
}

}  // namespace pillion
