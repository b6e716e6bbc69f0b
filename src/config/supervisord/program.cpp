#include <algorithm>

#include "base/text.hpp"
#include "config/guards.hpp"
#include "config/limits.hpp"
#include "config/parse.hpp"
#include "config/paths.hpp"
#include "config/supervisord/program.hpp"
#include "config/text.hpp"
#include "config/words.hpp"

namespace pillion::config::supervisord {
namespace {

constexpr std::int64_t billion = 1'000'000'000;
constexpr std::int64_t longest_seconds = std::int64_t{365} * 24 * 3600;

Meaning number_meaning(std::int64_t number) { return {{std::to_string(number)}, true}; }

/// The name that `stdout_file` has for it, if it is no file.
std::optional<std::string_view> device_named(const std::string& path) {
  if (path.empty() || is_listed(lower_case(path), "none off /dev/null")) return OutputFile::nowhere;
  if (is_listed(path, "/dev/stdout /dev/fd/1 /proc/self/fd/1 /proc/1/fd/1")) return OutputFile::console_out;
  if (is_listed(path, "/dev/stderr /dev/fd/2 /proc/self/fd/2 /proc/1/fd/2")) return OutputFile::console_err;
  return std::nullopt;
}

/// Makes the settings of one numbered process of a program.
class ProcessReader {
 public:
  ProcessReader(Reading& reading, const Program& program, Keys& keys, const Inherited& inherited)
      : reading_(reading), program_(program), keys_(keys), inherited_(inherited) {}

  ProcessValues read() {
    keys_.own_come_first = false;
    keys_.read_own_variables();
    read_starts();
    read_stops();
    read_user();
    warn_of_events();
    keys_.own_come_first = true;
    read_name();
    read_output();
    read_folder();
    write_variables();
    write_texts(keys_.traced("command"));
    process_.values.insert(inherited_.values.begin(), inherited_.values.end());
    return std::move(process_);
  }

 private:
  /// A setting that may hold references.
  struct Text {
    std::string_view setting;
    std::string key;
    Traced value;
  };

  void set(std::string_view setting, std::string_view key, std::string text) {
    process_.values[setting] = {.items = {std::move(text)}, .origin = keys_.origin_of(key)};
  }

  void set_list(std::string_view setting, std::string_view key, std::vector<std::string> items) {
    process_.values[setting] = {.items = std::move(items), .is_list = true, .origin = keys_.origin_of(key)};
  }

  void set_seconds(std::string_view setting, std::string_view key, std::int64_t fallback) {
    set(setting, key, format("{}s", keys_.number(key, 0, longest_seconds).value_or(fallback)));
  }

  std::string_view restart_policy() {
    const std::string word = lower_case(keys_.text("autorestart").value_or("unexpected"));
    const auto truth = parse::boolean({.items = {word}});
    if (truth) return *truth ? "always" : "never";
    if (word != "unexpected") keys_.complain("autorestart", "write true, false or unexpected");
    return "on-failure";
  }

  void read_starts() {
    if (keys_.truth("autostart") == false) set("start", "autostart", "on-command");
    const std::string_view restart = restart_policy();
    set("restart", "autorestart", std::string(restart));
    set_seconds("min_uptime", "startsecs", 1);
    set("start_retries", "startretries",
        std::to_string(keys_.number("startretries", 0, billion).value_or(3)));
    const auto codes = keys_.text("exitcodes").transform([](const std::string& text) {
      return parse::listed({.items = {text}});
    });
    if (codes) set_list("ok_codes", "exitcodes", *codes);
    // supervisord lets be what such a program leaves running, as `service cron start` does.
    if (restart != "always" && (!codes || std::ranges::count(*codes, "0") > 0))
      set("keep_leftovers", "command", "true");
  }

  void read_stops() {
    if (auto signal = keys_.text("stopsignal")) set("stop_signal", "stopsignal", std::move(*signal));
    set_seconds("stop_timeout", "stopwaitsecs", 10);
    if (keys_.truth("stopasgroup") == true) set("stop_as_group", "stopasgroup", "true");
    if (keys_.truth("killasgroup") == false)
      keys_.warn("killasgroup", "has no effect: SIGKILL always goes to a process's whole tree");
  }

  void read_user() {
    auto user = keys_.traced("user");
    if (!user) user = inherited_.user;
    if (user) texts_.emplace_back("user", "user", std::move(*user));
    if (auto mask = umask_of(keys_)) process_.values["umask"] = std::move(*mask);
  }

  void warn_of_events() {
    constexpr std::string_view no_events =
        "has no effect: Pillion sends no events, and the lines are kept as usual";
    for (const std::string_view stream : {"stdout", "stderr"}) {
      if (const std::string key = format("{}_events_enabled", stream); keys_.truth(key) == true)
        keys_.warn(key, no_events);
      if (const std::string key = format("{}_capture_maxbytes", stream); keys_.bytes(key) > 0)
        keys_.warn(key, no_events);
    }
    if (const Entry* url = keys_.find("serverurl"); url != nullptr && lower_case(url->text) != "auto")
      keys_.warn("serverurl",
                 "has no effect: there is no XML-RPC server, and `pillion` takes supervisorctl's place");
  }

  /// The name is the one that supervisorctl shows.
  void read_name() {
    own_name_ = keys_.text("process_name").value_or(program_.name);
    if (own_name_.empty() || own_name_.contains(':'))
      keys_.complain("process_name", R"(write a name, with no ":")");
    process_.name = own_name_ == program_.group ? own_name_ : format("{}:{}", program_.group, own_name_);
    process_.origin = program_.section->origin;
  }

  void read_output() {
    const bool is_merged = keys_.truth("redirect_stderr").value_or(false);
    if (is_merged) set("merge_stderr", "redirect_stderr", "true");
    read_stream("stdout", {"stdout_file", "stdout_max_size", "stdout_backups"}, true);
    read_stream("stderr", {"stderr_file", "stderr_max_size", "stderr_backups"}, !is_merged);
  }

  void read_stream(std::string_view stream, std::array<std::string_view, 3> settings, bool exists) {
    const std::string key = format("{}_logfile", stream);
    const auto max_size = keys_.bytes(key + "_maxbytes");
    const auto backups = keys_.number(key + "_backups", 0, limits::backups);
    const Traced path = keys_.traced(key).value_or(Traced{"auto"});
    const std::string word = lower_case(path.text);
    if (const std::string syslog = format("{}_syslog", stream);
        keys_.truth(syslog) == true || word == "syslog") {
      keys_.warn(
          word == "syslog" ? key : syslog,
          "Pillion sends nothing to syslog; the lines are in `pillion logs`, and OTLP can take them on");
    }

    const auto device = path.is_unknown() ? std::nullopt : device_named(path.text);
    if (!device && !is_listed(word, "auto syslog")) {
      if (!exists) return keys_.warn(key, "has no effect beside redirect_stderr, as under supervisord");
      texts_.emplace_back(settings[0], key, anchored(path, key));
      if (max_size)
        set(settings[1], key + "_maxbytes", size_text(Size{static_cast<std::uint64_t>(*max_size)}));
      if (backups) set(settings[2], key + "_backups", std::to_string(*backups));
    } else if (exists) {
      for (const Traced::Part& part : path.parts) keys_.fix(key, part);
      if (device) set(settings[0], key, std::string(*device));
    }
  }

  void read_folder() {
    auto folder = keys_.traced("directory");
    if (folder) return void(texts_.emplace_back("dir", "directory", anchored(*folder, "directory")));
    texts_.emplace_back("dir", "directory", inherited_.folder.value_or(Traced{"none"}));
  }

  /// A relative path starts from where supervisord would be, not from the file's folder.
  Traced anchored(const Traced& path, std::string_view key) const {
    if (path.text.starts_with("~/") && reading_.environment.contains("HOME") &&
        (path.parts.empty() || path.parts[0].at > 0) && key != "directory") {
      Traced whole = Traced::of_variable("HOME", reading_.environment.at("HOME"), Traced::Kind::outer);
      Traced rest{path.text.substr(1), path.parts};
      for (Traced::Part& part : rest.parts) --part.at;
      whole.append(rest);
      return whole;
    }
    return from_folder(path, inherited_.folder);
  }

  /// Whether "${NAME}" would mean the same as this part, in the variable `within` or else in another setting.
  bool can_refer_to(const Traced::Part& part, std::string_view within) const {
    if (part.kind == Traced::Kind::fixed || part.name.empty() || leading_identifier(part.name) != part.name)
      return false;
    const auto own = variables_.find(part.name);
    return part.kind == Traced::Kind::own || own == variables_.end() || part.name == within ||
           own->second.is_just(part.name);
  }

  std::string written(const Traced& value, std::string_view key, std::string_view within = {}) {
    return value.with_references([&](const Traced::Part& part) {
      const bool can = can_refer_to(part, within);
      if (!can) keys_.fix(key, part);
      return can;
    });
  }

  void write_variables() {
    variables_ = keys_.own;
    variables_.insert(reading_.shared.begin(), reading_.shared.end());
    variables_.insert({{"SUPERVISOR_ENABLED", {"1"}},
                       {"SUPERVISOR_GROUP_NAME", {program_.group}},
                       {"SUPERVISOR_PROCESS_NAME", {own_name_}}});
    std::vector<std::string> items;
    std::size_t cost = 0;
    for (const auto& [name, value] : variables_) {
      cost += sizeof(Traced) + name.size() + value.cost();
      items.push_back(format("{}={}", name, written(value, "environment", name)));
    }
    reading_.afford(cost, keys_.origin_of("environment"));
    set_list("env", "environment", std::move(items));
    Value& env = process_.values.at("env");
    env.item_lines.assign(env.items.size(), env.origin.line);
  }

  bool has_reference(const Traced& value) const {
    return std::ranges::any_of(value.parts,
                               [this](const Traced::Part& part) { return can_refer_to(part, {}); });
  }

  void write_texts(const std::optional<Traced>& command) {
    const bool expands =
        (command && has_reference(*command)) ||
        std::ranges::any_of(texts_, [this](const Text& one) { return has_reference(one.value); });
    if (expands) set("expand", "command", "true");
    const auto text_of = [&](const Traced& value, std::string_view key) {
      std::string with_references = written(value, key);
      return expands ? with_references : value.text;
    };
    for (const auto& [setting, key, value] : texts_) {
      if (reading_.afford(value.cost(), keys_.origin_of(key))) set(setting, key, text_of(value, key));
    }

    // One that was refused must not be reported again as missing.
    set_list("command", "command", {"true"});
    if (!keys_.find("command"))
      keys_.complain("command", "has no command; add a line such as command=./server");
    if (!command) return;
    auto words = split_words(command->text);
    if (!words) {
      return keys_.complain("command", words.error().message +
                                           R"(; a ";" or "#" after a space begins a comment even in quotes)");
    }
    std::string line = text_of(*command, "command");
    expands ? set("command", "command", std::move(line)) : set_list("command", "command", std::move(*words));
  }

  Reading& reading_;
  const Program& program_;
  Keys& keys_;
  const Inherited& inherited_;
  ProcessValues process_;
  std::string own_name_;  ///< Without its group's.
  std::vector<Text> texts_;
  TracedVariables variables_;  ///< All that the process gets from the file.
};

}  // namespace

Traced from_folder(const Traced& path, const std::optional<Traced>& folder) {
  const bool may_be_absolute = !path.parts.empty() && path.parts[0].at == 0 && path.parts[0].is_unknown;
  if (path.text.starts_with('/') || may_be_absolute) return path;
  Traced whole = folder.value_or(Traced{absolute_path(".")});
  whole.text += '/';
  whole.append(path);
  return whole;
}

std::optional<Value> umask_of(Keys& keys) {
  const auto text = keys.text("umask").transform(lower_case);
  if (!text) return std::nullopt;
  const auto bits =
      parse_integer<unsigned>(std::string_view(*text).substr(text->starts_with("0o") ? 2 : 0), 8);
  if (bits) return Value{.items = {format("0{:02o}", *bits & 0777U)}, .origin = keys.origin_of("umask")};
  keys.complain("umask", "write it in octal, such as 022");
  return std::nullopt;
}

std::optional<std::int64_t> priority_of(Keys& keys) { return keys.number("priority", -billion, billion); }

Keys keys_of(Reading& reading, const Program& program) {
  Keys keys(reading, *program.section);
  keys.names = {{"program_name", {{program.name}}}, {"group_name", {{program.group}}}};
  return keys;
}

bool add_processes(Reading& reading, const Program& program, const Inherited& inherited,
                   std::vector<ProcessValues>& processes) {
  Keys keys = keys_of(reading, program);
  const std::int64_t count = keys.number("numprocs", 0, billion).value_or(1);
  const std::int64_t first = keys.number("numprocs_start", -billion, billion).value_or(0);
  if (processes.size() + count > limits::processes) {
    keys.complain("numprocs",
                  format("with this there are more processes than the limit of {}", limits::processes));
    return false;
  }
  const std::size_t earlier_problems = reading.problems.count();
  const Entry* name = keys.find("process_name");
  if (count > 1 && (name == nullptr || !name->text.contains("%(process_num)")))
    keys.complain("numprocs", "each needs a name; add process_name=%(program_name)s_%(process_num)02d");

  keys.names["numprocs"] = number_meaning(count);
  for (std::int64_t number = first; number < first + count; ++number) {
    keys.names["process_num"] = number_meaning(number);
    ProcessValues& process = processes.emplace_back(ProcessReader(reading, program, keys, inherited).read());
    if (program.priority)
      process.values["priority"] = {.items = {std::to_string(*program.priority)}, .origin = process.origin};
    // The others would only have the same faults.
    if (reading.problems.count() > earlier_problems) break;
  }
  if (count > 0) keys.warn_of_unused();
  return !reading.is_spent();
}

}  // namespace pillion::config::supervisord
