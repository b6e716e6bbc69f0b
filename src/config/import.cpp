#include "config/import.hpp"

#include <utf8.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "config/environment.hpp"
#include "config/parse.hpp"
#include "config/show.hpp"
#include "config/steps.hpp"

namespace pillion::config {
namespace {

std::string toml_string(const std::string& text) { return text.empty() ? R"("")" : show(text); }

std::string toml_scalar(const std::string& text, const Form& form) {
  if (form.shape == Shape::toggle) return show(parse::boolean({.items = {text}}).value_or(false));
  const auto number = form.placeholder == "N" ? parse_integer<std::int64_t>(trim(text)) : std::nullopt;
  return number ? show(*number) : toml_string(text);
}

/// A table of pairs has a line for each.
std::string toml_lines(std::string_view key, const Value& value, const Form& form) {
  if (!value.is_list) return format("{} = {}\n", key, toml_scalar(value.text(), form));
  std::vector<std::string> items;
  for (const std::string& item : value.items) {
    const std::size_t equals = item.find('=');
    items.push_back(form.shape == Shape::pairs ? format("{}.{} = {}\n", key, toml_key(item.substr(0, equals)),
                                                        toml_string(item.substr(equals + 1)))
                                               : toml_scalar(item, form));
  }
  return form.shape == Shape::pairs ? join(items, "") : format("{} = [{}]\n", key, join(items, ", "));
}

/// Reports what is wrong with the values too.
std::string toml_table(const Values& values, bool per_process, Problems& problems) {
  Draft draft;
  read_values(values, per_process, draft, problems);
  std::string lines;
  for (const std::string_view key : file_keys(per_process)) {
    const auto found = values.find(key);
    if (found != values.end())
      lines += toml_lines(key, found->second, find_setting(key, per_process)->field.form);
  }
  return lines;
}

/// Beside a Procfile, the .env is every process's and Pillion's too.
void name_dotenv(Sources& sources, Problems& problems) {
  if (sources.dotenv.empty()) return;
  for (ProcessValues& process : sources.processes) process.values["env_file"] = {.items = {".env"}};
  for (const auto& [name, assignment] : sources.dotenv) {
    if (!is_private_variable(name)) continue;
    problems.warn(
        {sources.dotenv_file, assignment.line, name},
        is_secret_variable(name)
            ? "move this to Pillion's own environment: env_file would give it to the children instead"
            : "remove this once pillion.toml is in use: env_file would give it to the children");
  }
}

}  // namespace

Result<Imported> import_file(const std::string& file, const Environment& environment) {
  Problems problems;
  Sources sources =
      gather({.environment = environment, .file = file, .is_for_import = true}, scope::up, problems);
  if (!sources.file.empty() && sources.format == Format::toml)
    return fail("{}: name a Procfile, or a file of supervisord's that ends in .conf or .ini",
                printable(file));
  name_dotenv(sources, problems);

  std::string toml = format("# Imported from {}.\n", printable(base_name(sources.file)));
  toml += toml_table(sources.globals, false, problems);
  for (const ProcessValues& process : sources.processes) {
    if (const auto name = parse::process_name({.items = {process.name}}); !name)
      problems.add(process.origin, name.error().message);
    const std::string table = toml_table(process.values, true, problems);
    if (!utf8::is_valid(table))
      problems.add(process.origin, "is not UTF-8, which TOML must be; save it as that");
    toml += format("\n[process.{}]\n{}", toml_key(process.name), table);
  }
  if (problems.count() > 0) return std::unexpected(problems.error());
  return Imported{std::move(toml), problems.warnings()};
}

}  // namespace pillion::config
