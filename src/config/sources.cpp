#include <sys/stat.h>

#include <filesystem>

#include "base/file.hpp"
#include "base/text.hpp"
#include "config/document.hpp"
#include "config/environment.hpp"
#include "config/limits.hpp"
#include "config/names.hpp"
#include "config/parse.hpp"
#include "config/paths.hpp"
#include "config/steps.hpp"
#include "config/supervisord/reader.hpp"
#include "config/text.hpp"

namespace pillion::config {
namespace {

/// The file to read, as the user would write it. Empty if the folder has none.
std::string find_file(const std::string& given) {
  if (std::error_code ignored; !given.empty() && !std::filesystem::is_directory(given, ignored)) return given;
  for (const std::string_view name : {"pillion.toml", "Procfile"}) {
    const std::string path = format("{}{}{}", given, given.empty() || given.ends_with('/') ? "" : "/", name);
    if (struct stat status{}; ::lstat(path.c_str(), &status) == 0) return path;
  }
  return "";
}

Format format_of(std::string_view path) {
  const std::string name = lower_case(base_name(path));
  if (name.contains("procfile") && !name.ends_with(".toml")) return Format::procfile;
  return name.ends_with(".conf") || name.ends_with(".ini") ? Format::supervisord : Format::toml;
}

std::string_view cure_for_no_process(Format format) {
  if (format == Format::procfile) return "add a line such as web: ./server";
  return format == Format::toml
             ? "add a [process.NAME] with a command"
             : "add a [program:NAME] with a command, or see that [include] finds its files";
}

class Gatherer {
 public:
  Gatherer(const Request& request, Problems& problems) : request_(request), problems_(problems) {}

  Sources gather(Scope scope) {
    if (request_.mode == Mode::up) read_project();
    if ((scope & scope::wrapping) != 0) add_command();
    for (const Section& section : sections()) {
      for (const Setting& setting : section.settings) {
        if ((setting.scope & scope) == 0) continue;
        if (!section.per_process) {
          take_variables(setting, Source::dotenv);
          if (!request_.is_for_import) take_variables(setting, Source::variable);
          take_flag(setting, sources_.globals);
        } else if ((scope & scope::wrapping) != 0) {
          take_flag(setting, sources_.processes.front().values);
        }
      }
    }
    return std::move(sources_);
  }

 private:
  void read_project() {
    const std::string file = find_file(request_.file);
    sources_.folder =
        absolute_path(file.empty() ? "." : parent_directory(file), file.empty() ? request_.file : "");
    if (file.empty()) {
      if (!request_.needs_file && request_.file.empty()) return;
      const bool has_conf = file_exists(sources_.folder + "/supervisord.conf");
      return give_up({}, format("found no pillion.toml or Procfile in {}; write one, or name the file{}",
                                sources_.folder, has_conf ? ", such as the supervisord.conf there" : ""));
    }
    sources_.file = absolute_path(file);
    sources_.format = format_of(file);
    const std::size_t earlier_problems = problems_.count();
    const auto text = read_text_file(file);
    if (!text) give_up({file}, text.error().message);
    const std::string_view content = text ? std::string_view(*text) : "";
    Document document = read_document(content, file);
    sources_.globals = std::move(document.globals);
    if (document.processes.size() > limits::processes) {
      return give_up({file}, format("has more processes than the limit of {}", limits::processes));
    }
    sources_.processes = std::move(document.processes);
    if (sources_.processes.empty() && problems_.count() == earlier_problems && request_.needs_file) {
      give_up({file}, format("has no process; {}", cure_for_no_process(sources_.format)));
    }
  }

  Document read_document(std::string_view text, const std::string& file) {
    if (sources_.format == Format::supervisord) return read_supervisord(text, file);
    return sources_.is_procfile() ? read_procfile(text, file) : read_toml(text, file);
  }

  Document read_supervisord(std::string_view text, const std::string& file) {
    supervisord::Ini ini;
    supervisord::parse_ini(text, file, ini, problems_);
    if (!supervisord::add_includes(file, text.size(), ini, request_.environment, problems_))
      sources_.file_was_read = false;
    return supervisord::read_sections(ini, request_.environment, request_.is_for_import, problems_);
  }

  Document read_toml(std::string_view text, const std::string& file) {
    if (auto document = parse_toml(text, file, sources_.folder, problems_)) return std::move(*document);
    sources_.file_was_read = false;
    return {.globals = salvage_toml(text, sources_.folder)};
  }

  Document read_procfile(std::string_view text, const std::string& file) {
    sources_.dotenv_file = file.substr(0, file.rfind('/') + 1) + ".env";
    // A directory of that name is usually a Python environment.
    if (const auto dotenv = read_text_file(sources_.dotenv_file)) {
      sources_.dotenv = parse_dotenv(*dotenv, sources_.dotenv_file, request_.environment, problems_);
    } else if (dotenv.error().code != ENOENT && dotenv.error().code != EISDIR) {
      give_up({sources_.dotenv_file}, dotenv.error().message);
    }
    return parse_procfile(text, file, first_port(), problems_);
  }

  std::uint16_t first_port() {
    for (const Source source : {Source::dotenv, Source::variable}) {
      const auto value = variable_value("PORT", source);
      if (!value) continue;
      const auto port = parse::integer<std::uint16_t>(value->text(), 1, 65535);
      if (port) return *port;
      problems_.add(value->origin, port.error().message);
    }
    return default_first_port;
  }

  void add_command() {
    ProcessValues& process = sources_.processes.emplace_back(default_process_name(request_.command));
    process.values["command"] = {request_.command, true, Source::flag, {.name = "COMMAND"}};
  }

  std::optional<Value> variable_value(std::string_view name, Source source) const {
    if (source == Source::variable) {
      const std::string_view text = variable(request_.environment, name);
      if (trim(text).empty()) return std::nullopt;
      return Value{.items = {std::string(text)}, .source = source, .origin = {.name = std::string(name)}};
    }
    const auto found = sources_.dotenv.find(name);
    if (found == sources_.dotenv.end() || trim(found->second.value).empty()) return std::nullopt;
    const Origin origin{sources_.dotenv_file, found->second.line, found->first};
    return Value{.items = {found->second.value}, .source = source, .origin = origin, .base = sources_.folder};
  }

  void take_variables(const Setting& setting, Source source) {
    if (auto value = variable_value(setting.variable, source)) {
      sources_.globals[setting.key] = std::move(*value);
      sources_.secrets.erase(setting.key);
    } else if (setting.secret_variable.empty()) {
      return;
    } else if (auto secret = variable_value(setting.secret_variable, source)) {
      sources_.secrets[setting.key] = std::move(*secret);
      sources_.globals.erase(setting.key);
    }
  }

  void take_flag(const Setting& setting, Values& values) {
    const auto given = request_.flags.find(setting.flag);
    if (given == request_.flags.end()) return;
    const bool several = setting.field.form.repeats() && given->second.size() > 1;
    values[setting.key] = {several ? given->second : std::vector{given->second.back()},
                           several,
                           Source::flag,
                           {.name = format("--{}", setting.flag)}};
    sources_.secrets.erase(setting.key);
  }

  void give_up(const Origin& origin, std::string_view why) {
    problems_.add(origin, why);
    sources_.file_was_read = false;
  }

  const Request& request_;
  Problems& problems_;
  Sources sources_;
};

}  // namespace

Sources gather(const Request& request, Scope scope, Problems& problems) {
  return Gatherer(request, problems).gather(scope);
}

}  // namespace pillion::config
