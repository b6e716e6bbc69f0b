#include "config/supervisord/reader.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "config/limits.hpp"
#include "config/parse.hpp"
#include "config/supervisord/program.hpp"

namespace pillion::config::supervisord {
namespace {

/// As they were at the first reading, since Pillion raises its own before any reload.
rlimit first_limit(int resource) {
  static const auto all = [] {
    std::array<rlimit, RLIM_NLIMITS> each{};
    for (int one = 0; one < RLIM_NLIMITS; ++one)
      ::getrlimit(static_cast<decltype(RLIMIT_NOFILE)>(one), &each.at(one));
    return each;
  }();
  return all.at(resource);
}

class SectionsReader {
 public:
  explicit SectionsReader(Reading reading) : reading_(std::move(reading)), problems_(reading_.problems) {}

  Document read() {
    static const IniSection missing;
    const auto found = reading_.ini.find("supervisord");
    Keys general(reading_, found == reading_.ini.end() ? missing : found->second);
    read_general(general);
    for (const auto& [name, section] : reading_.ini) sort_out(name, section);
    list_lone_programs();

    Document document;
    for (const auto& [place, program] : programs_) {
      if (!add_processes(reading_, program, inherited_, document.processes)) break;
    }
    if (reading_.is_spent()) return {};
    check_names(document.processes);
    choose_console(general, document);
    // These are about supervisord's own log, its pid and its XML-RPC server.
    general.warn_of_unused(
        "logfile logfile_maxbytes logfile_backups loglevel silent pidfile identifier nocleanup");
    if (const auto defaults = reading_.ini.find(default_section); defaults != reading_.ini.end())
      Keys(reading_, defaults->second).warn_of_unused();
    return document;
  }

 private:
  /// In the order of spawns: the group's priority, its name, and the program's own priority.
  using Place = std::tuple<std::int64_t, std::string, std::int64_t>;

  void read_general(Keys& keys) {
    TracedVariables shared = keys.variables();
    if (auto user = keys.traced("user"); user && !is_listed(user->text, "root 0")) {
      inherited_.user = std::move(user);
      keys.warn("user", "the programs run as this user, but Pillion keeps its own, as do the log files");
    }
    if (keys.truth("strip_ansi") == true)
      keys.warn("strip_ansi", "has no effect: log files get the bytes as they are written");
    read_limits(keys);
    read_surroundings(keys);
    reading_.shared = std::move(shared);
  }

  /// supervisord takes these up only as it goes to the background.
  void read_surroundings(Keys& keys) {
    if (keys.truth("nodaemon") == true) {
      for (const std::string_view key : {"directory", "umask"}) {
        if (keys.find(key) != nullptr && keys.origin_of(key).name.starts_with("[supervisord]"))
          keys.warn(key, "has no effect with nodaemon, as under supervisord; set it for each program");
      }
      return;
    }
    if (const auto folder = keys.traced("directory")) inherited_.folder = from_folder(*folder, std::nullopt);
    if (auto mask = umask_of(keys)) inherited_.values["umask"] = std::move(*mask);
  }

  void read_limits(Keys& keys) {
    const auto raise = [&](std::string_view key, int resource) {
      const auto least = static_cast<rlim_t>(keys.number(key, 0, INT32_MAX).value_or(0));
      const auto [soft, hard] = first_limit(resource);
      if (least <= soft) return;
      Value& value = inherited_.values["limits"];
      value.is_list = true;
      value.origin = keys.origin_of(key);
      value.items.push_back(
          format("{}={}:{}", os::name_of_resource(resource), least,
                 hard == RLIM_INFINITY ? "unlimited" : std::to_string(std::max(least, hard))));
    };
    raise("minfds", RLIMIT_NOFILE);
    raise("minprocs", RLIMIT_NPROC);
  }

  void sort_out(const std::string& name, const IniSection& section) {
    const std::string kind = name.substr(0, name.find(':'));
    const std::string own_name = name.substr(std::min(kind.size() + 1, name.size()));
    if (kind == "program" || kind == "group") {
      if (own_name.empty() || own_name.find_first_of(" :/") != std::string::npos) {
        problems_.add(section.origin,
                      format(R"(write [{}:NAME], with no space, ":" or "/" in the name)", kind));
      } else if (kind == "group") {
        list_group(own_name, section);
      } else {
        lone_.emplace(own_name, &section);
      }
    } else if (kind == "eventlistener") {
      problems_.warn(
          section.origin,
          "is not run, since Pillion sends no events; in the pillion.toml that `pillion import` prints, "
          "essential = true ends Pillion when a process fails for good, on_failure runs a command, "
          "max_memory does memmon's work, live httpok's, and schedule that of TICK");
    } else if (kind == "fcgi-program") {
      problems_.add(section.origin,
                    "Pillion opens no FastCGI socket; make this a [program] whose command listens itself, as "
                    "php-fpm does, or begins with spawn-fcgi -n");
    } else if (!is_listed(name, "supervisord include DEFAULT") &&
               !is_listed(kind, "supervisorctl unix_http_server inet_http_server rpcinterface ctlplugin")) {
      constexpr auto kinds = std::to_array<std::string_view>({"program", "group", "supervisord", "include"});
      const std::string_view near = nearest(kind, kinds);
      problems_.warn(section.origin, "unknown section, which has no effect" +
                                         (near.empty() ? "" : format("; did you mean {}?", near)));
    }
  }

  void list_group(const std::string& name, const IniSection& section) {
    Keys keys(reading_, section);
    const auto priority = priority_of(keys);
    for (const std::string& member : parse::listed({.items = {keys.text("programs").value_or("")}})) {
      const auto found = reading_.ini.find("program:" + member);
      if (found != reading_.ini.end()) {
        if (programs_.size() > limits::processes) break;
        grouped_.insert(member);
        list({member, &found->second, name, priority}, false);
      } else if (!reading_.ini.contains("fcgi-program:" + member)) {
        keys.complain("programs",
                      format("there is no [program:{}]; add it, or remove the name", excerpt(member)));
      }
    }
    keys.warn_of_unused();
  }

  void list_lone_programs() {
    for (const auto& [name, section] : lone_) {
      if (!grouped_.contains(name)) list({name, section, name}, true);
    }
  }

  void list(Program program, bool is_lone) {
    Keys keys = keys_of(reading_, program);
    const auto own_priority = priority_of(keys);
    if (is_lone) program.priority = own_priority;
    Place place(program.priority.value_or(default_priority), program.group,
                own_priority.value_or(default_priority));
    programs_.emplace(std::move(place), std::move(program));
  }

  void check_names(std::vector<ProcessValues>& processes) {
    std::set<std::string> names;
    std::erase_if(processes, [&](const ProcessValues& process) {
      const bool is_taken = !names.insert(process.name).second;
      if (is_taken)
        problems_.add(process.origin,
                      format("two processes are named {}; change a process_name", excerpt(process.name)));
      return is_taken;
    });
  }

  /// Whatever reads the console expects there the bytes of a program that names it.
  static void choose_console(Keys& general, Document& document) {
    bool has_automatic_log = false;
    for (const ProcessValues& process : document.processes) {
      for (const std::string_view key : {"stdout_file", "stderr_file"}) {
        const auto file = process.values.find(key);
        if (file == process.values.end()) {
          has_automatic_log =
              has_automatic_log || key == "stdout_file" || !process.values.contains("merge_stderr");
        } else if (OutputFile{file->second.text()}.is_console()) {
          document.globals["console"] = {.items = {"raw"}, .origin = file->second.origin};
        }
      }
    }
    if (general.find("childlogdir") != nullptr && has_automatic_log)
      general.warn("childlogdir",
                   "has no effect: output with no file of its own goes to the console and to `pillion logs`");
  }

  Reading reading_;
  Problems& problems_;
  Inherited inherited_;
  std::map<std::string, const IniSection*> lone_;
  std::set<std::string> grouped_;
  std::multimap<Place, Program> programs_;
};

}  // namespace

Document read_sections(const Ini& ini, const Environment& environment, bool is_for_import,
                       Problems& problems) {
  return SectionsReader({ini, environment, problems, is_for_import}).read();
}

}  // namespace pillion::config::supervisord
