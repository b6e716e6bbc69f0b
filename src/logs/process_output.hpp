#pragma once

#include "logs/console.hpp"
#include "logs/log_file.hpp"
#include "logs/output.hpp"
#include "logs/store.hpp"

namespace pillion::logs {

/// The Output of one process: carries what its pipes give to the Console and to its Log.
class ProcessOutput final : public Output {
 public:
  /// What all processes share.
  struct Context {
    os::Loop& loop;
    Console& console;
    Store& store;
    LogFiles& files;
    Batch batch{};  ///< For one read at a time.
  };

  ProcessOutput(Context& context, const std::string& name);

  void set_capture(config::Capture capture) { capture_ = capture; }

  bool wants(Source source) const override;
  bool ships_streams_alike() const override;
  std::unique_ptr<Tap> tap(Fd from, Source source, std::string_view label) override;
  std::unique_ptr<Tap> tap_into(const config::OutputFile& file, Fd from, Source source,
                                std::string_view label) override;
  void note(Source source, std::string_view text) override;
  Lines& lines() override { return log_; }

 private:
  class Stream;

  bool stores(Source source) const;

  Context& context_;
  Log& log_;
  Console::ProcessName name_;
  config::Capture capture_ = config::Capture::both;
};

}  // namespace pillion::logs
