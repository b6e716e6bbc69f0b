#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "base/exit_code.hpp"
#include "cli/command.hpp"
#include "cli/control_client.hpp"
#include "cli/output.hpp"
#include "cli/top/exchange.hpp"
#include "cli/top/picture.hpp"
#include "config/environment.hpp"
#include "logs/console.hpp"
#include "os/signals.hpp"

namespace pillion::cli {
namespace top {
namespace {

constexpr Duration refresh_interval = 1s;
constexpr Duration frame_time = 40ms;
constexpr Duration message_time = 6s;

/// Asks the control socket for what the Scene holds, and passes the user's keys on as commands.
class Top {
 public:
  Top(std::string socket, bool has_colour)
      : socket_(std::move(socket)),
        signals_(loop_, false, [this](os::ReceivedSignal signal) { on_signal(signal.number); }),
        keys_(loop_, Fd(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)), [this] { read_keys(); }),
        scene_{.has_colour = has_colour} {}

  int run() {
    screen_.take();
    keys_.want_read(true);
    refresh();
    loop_.run();
    return exit_status_;
  }

 private:
  /// The CPU time of a row at some moment.
  struct Reading {
    double seconds;
    Instant at;
  };

  void on_signal(int number) {
    if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT) {
      exit_status_ = number == SIGINT ? 0 : 128 + number;
      return loop_.stop();
    }
    if (number == SIGTSTP) {
      screen_.give_back();
      os::raise_with_default_action(number);
    }
    if (number != SIGTSTP && number != SIGCONT && number != SIGWINCH) return;
    // In the background it would take the terminal from the shell.
    if (const pid_t front = ::tcgetpgrp(STDIN_FILENO); front > 0 && front != ::getpgrp())
      return void(::raise(SIGSTOP));
    screen_.take();
    select(0);
  }

  void read_keys() {
    std::array<char, 4096> buffer{};
    const ssize_t count = ::read(keys_.fd(), buffer.data(), buffer.size());
    if (count <= 0 && is_ready(keys_.fd(), 0)) return loop_.stop();
    for (std::string_view typed(buffer.data(), std::max<ssize_t>(count, 0)); !typed.empty();) {
      const std::string_view key = take_key(typed);
      if (key == "\x1b[200~" || key == "\x1b[201~") {
        is_pasting_ = key == "\x1b[200~";
      } else if (!is_pasting_) {
        on_key(key);
      }
    }
  }

  void on_key(std::string_view key) {
    const auto page = static_cast<std::ptrdiff_t>(table_height(scene_, screen_.size()));
    scene_.message.clear();
    if (key == "q") return loop_.stop();
    if (key == "s") return command("start", "starting");
    if (key == "x") return command("stop", "stopping");
    if (key == "r") return command("restart", "restarting");
    if (is_listed(key, "\n \r \t")) shows_one_log_ = !shows_one_log_;
    if (is_listed(key, "k \x1b[A \x1bOA")) return select(-1);
    if (is_listed(key, "j \x1b[B \x1bOB")) return select(1);
    if (key == "\x1b[5~" || key == "\x1b[6~") return select(key == "\x1b[5~" ? -page : page);
    if (is_listed(key, "g \x1b[H \x1bOH \x1b[1~")) return select(-std::ssize(scene_.rows));
    select(is_listed(key, "G \x1b[F \x1bOF \x1b[4~") ? std::ssize(scene_.rows) : 0);
  }

  /// Moves the selection, and makes the table and the log follow it.
  void select(std::ptrdiff_t steps) {
    const std::size_t height = table_height(scene_, screen_.size());
    const std::size_t first_before = scene_.first_shown;
    const std::ptrdiff_t last = std::max<std::ptrdiff_t>(std::ssize(scene_.rows) - 1, 0);
    const std::size_t at = scene_.selected =
        std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(scene_.selected) + steps, 0, last);
    scene_.first_shown = std::min({first_before, at, scene_.rows.size() - height});
    if (height > 0 && at >= scene_.first_shown + height) scene_.first_shown = at + 1 - height;
    if (scene_.first_shown != first_before && !status_) refresh_.after(100ms);

    const std::string log_of = shows_one_log_ && !scene_.rows.empty() ? scene_.rows[at].name : "";
    if (std::exchange(scene_.log_of, log_of) != log_of) {
      log_.reset();
      open_log_.after(100ms);  // A key that is held down asks for none of those that it passes.
    }
    if (!redraw_.pending()) redraw_.after(steps == 0 ? frame_time : 0s);
  }

  void command(std::string_view verb, std::string_view activity) {
    if (scene_.rows.empty()) return;
    const std::string name = scene_.rows[scene_.selected].name;
    const auto place = commands_.emplace(commands_.end());
    place->emplace(
        loop_, socket_, "POST", format("/{}?{}", verb, query_for({name})), [this, place](int status) {
          say(status == 0 ? "Pillion did not answer" : std::string(trim((*place)->body)), status != 200);
          commands_.erase(place);
        });
    say(format("{} {}…", activity, name), false);
  }

  void say(std::string message, bool is_bad) {
    scene_.message = std::move(message);
    scene_.message_is_bad = is_bad;
    forget_message_.after(message_time);
    if (!status_) refresh_.after(50ms);
    select(0);
  }

  void refresh() {
    // CPU and memory are dear to read, so only what is on the screen is asked for.
    const std::size_t from = scene_.rows.empty() ? 0 : scene_.rows[scene_.first_shown].process;
    const std::string target = format("/status?usage_from={}&usage_end={}", from, from + screen_.size().rows);
    overdue_.after(3 * refresh_interval);
    status_.emplace(loop_, socket_, "GET", target, [this](int status) {
      const auto document = json::parse(status == 200 ? std::string_view(status_->body) : "");
      status_.reset();
      overdue_.cancel();
      // The second reading comes soon, since the first gives no rate.
      refresh_.after(scene_.rows.empty() ? refresh_interval / 3 : refresh_interval);
      document ? take_status(*document) : miss_status();
    });
  }

  void miss_status() {
    if (std::exchange(is_answering_, false))
      scene_.trouble = format("Pillion has not answered since {}", logs::local_clock(answered_at_));
    select(0);
  }

  void take_status(const json::Value& status) {
    is_answering_ = true;
    answered_at_ = loop_.wall_time();
    scene_.trouble = flag_at(status, "shutting_down") ? "shutting down" : "";
    scene_.title = text_at(status, "file");
    scene_.servers.clear();
    for (const char* name : {"Core", "Pinboard", "OTLP"}) {
      if (const json::Value* server = server_in(status, lower_case(name)))
        scene_.servers.push_back({name, text_at(*server, "error").empty()});
    }
    const std::string selected = scene_.rows.empty() ? "" : scene_.rows[scene_.selected].name;
    scene_.rows =
        rows_of(json::array_at(status, "processes").value_or(std::span<const json::Value>()), false);
    if (const auto row = std::ranges::find(scene_.rows, selected, &StatusRow::name); row != scene_.rows.end())
      scene_.selected = row - scene_.rows.begin();
    measure_cpu();
    if ((!log_ || log_has_ended_) && !open_log_.pending()) open_log_.soon();
    select(0);
  }

  void measure_cpu() {
    const Instant now = loop_.now();
    const auto earlier = std::exchange(readings_, {});
    const auto shown = std::exchange(scene_.cpu_percent, {});
    for (const StatusRow& row : scene_.rows) {
      if (!row.cpu_seconds) continue;
      const auto before = earlier.find(row.name);
      readings_[row.name] = {*row.cpu_seconds, now};
      if (before == earlier.end() || *row.cpu_seconds < before->second.seconds) continue;
      const Duration span = now - before->second.at;
      // The kernel counts in hundredths of a second, which over a short span gives no true rate.
      const bool is_too_soon = span < refresh_interval / 4;
      if (is_too_soon) readings_[row.name] = before->second;
      if (is_too_soon && shown.contains(row.name)) scene_.cpu_percent[row.name] = shown.at(row.name);
      if (!is_too_soon)
        scene_.cpu_percent[row.name] = 100 * (*row.cpu_seconds - before->second.seconds) / to_seconds(span);
    }
  }

  void open_log() {
    constexpr std::size_t kept_bytes = std::size_t{2} << 20U;
    const auto on_more = [this] {
      if (std::string& text = log_->body; text.size() > 2 * kept_bytes)
        text.erase(0, text.find('\n', text.size() - kept_bytes) + 1);
      if (!redraw_.pending()) redraw_.after(frame_time);
    };
    log_has_ended_ = false;
    const std::string target = format("/logs?{}lines=200&follow=true&json=true", query_for({scene_.log_of}));
    log_.emplace(loop_, socket_, "GET", target, [this](int) { log_has_ended_ = true; }, on_more);
  }

  std::string socket_;
  os::Loop loop_;
  os::SignalWatch signals_;
  os::Watch keys_;
  Screen screen_;
  Scene scene_;
  bool shows_one_log_ = false;
  bool is_pasting_ = false;
  bool is_answering_ = true;
  WallTime answered_at_ = loop_.wall_time();
  std::map<std::string, Reading> readings_;
  int exit_status_ = 0;

  std::optional<Exchange> status_;
  std::optional<Exchange> log_;
  bool log_has_ended_ = false;
  std::list<std::optional<Exchange>> commands_;

  Timer refresh_{loop_, [this] { refresh(); }};
  Timer overdue_{loop_, [this] { miss_status(); }};
  Timer open_log_{loop_, [this] { open_log(); }};
  Timer redraw_{loop_, [this] {
                  screen_.show(draw(scene_, log_ ? std::string_view(log_->body) : "", screen_.size(),
                                    loop_.wall_time()));
                }};
  Timer forget_message_{loop_, [this] {
                          scene_.message.clear();
                          select(0);
                        }};
};

}  // namespace
}  // namespace top

int top_command(const Arguments& arguments) {
  const config::Environment environment = config::current_environment();
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDOUT_FILENO) == 0 ||
      config::variable(environment, "TERM") == "dumb")
    return complain({"top needs a terminal; `pillion status` and `pillion logs -f` do not"});
  const auto pillion = ControlClient::find(arguments);
  if (!pillion) return complain(pillion.error());
  return top::Top(pillion->path(), config::variable(environment, "NO_COLOR").empty()).run();
}

}  // namespace pillion::cli
