#include "base/text.hpp"
#include "cli/command.hpp"
#include "reference/reference.hpp"

namespace pillion::reference {
namespace {

using config::Setting;

constexpr std::string_view rules =
    "A flag beats a variable, which beats the file. An empty variable counts as unset. A duration needs a "
    "unit: "
    "250ms, 5s, 2m, 1h. A flag that is on or off is turned off with =false. A flag for a list may be "
    "repeated. "
    "A secret comes from a file, which is read again for each use, or from a variable, and never from a "
    "flag.";

constexpr std::string_view process_rule =
    "In pillion.toml these go under [process.NAME]; run and shim take them as flags.";

std::string key_of(const Setting& setting) {
  return std::string((setting.scope & config::scope::up) == 0 ? "" : setting.key);
}

std::string flag_of(const Setting& setting) {
  return setting.flag.empty() ? "" : format("--{}", setting.flag);
}

std::string meaning_of(const Setting& setting) {
  if (setting.secret_variable.empty()) return format("{}.", setting.help);
  return format("{}. Else the secret itself is taken from {}, or from the systemd credential {}.",
                setting.help, setting.secret_variable, setting.credential);
}

std::string code(std::string_view text) { return text.empty() ? "" : format("`{}`", escaped(text, "|")); }

std::string markdown_table(const config::Section& section) {
  std::string table =
      section.per_process
          ? "| Key | Flag | Value | Default | Meaning |\n|---|---|---|---|---|\n"
          : "| Key | Flag | Variable | Value | Default | Meaning |\n|---|---|---|---|---|---|\n";
  for (const Setting& setting : section.settings) {
    const std::string_view value = setting.field.form.placeholder;
    table +=
        format("| {} | {} |{} {}{} | {} | {} |\n", code(key_of(setting)), code(flag_of(setting)),
               section.per_process ? "" : format(" {} |", code(setting.variable)),
               code(value.empty() ? "true|false" : value), setting.field.form.repeats() ? ", several" : "",
               escaped(setting.fallback, "$"), escaped(meaning_of(setting), "$"));
  }
  return table;
}

std::string roff(std::string_view text) { return escaped(text, "-"); }

std::string manual_entry(std::string_view term, std::string_view text) {
  return format(".TP\n\\fB{}\\fR\n\\&{}\n", roff(term), roff(text));
}

std::string manual_setting(const Setting& setting) {
  std::vector<std::string> names{flag_of(setting), key_of(setting), std::string(setting.variable)};
  std::erase(names, "");
  if (!setting.field.form.placeholder.empty()) names.front() += format(" {}", setting.field.form.placeholder);
  return manual_entry(
      join(names, ", "),
      meaning_of(setting) + (setting.fallback.empty() ? "" : format(" Default: {}.", setting.fallback)));
}

}  // namespace

std::string settings_page() {
  std::string page = format(
      "<!-- {} -->\n# Settings\n\n{}\n\n[Files](files.md) describes `pillion.toml`, the Procfile "
      "and `.env`. `pillion check` prints the settings in effect.\n",
      notice, rules);
  for (const config::Section& section : config::sections()) {
    page += format("\n## {}\n\n{}{}", section.title,
                   section.per_process ? format("{}\n\n", process_rule) : "", markdown_table(section));
  }
  return page;
}

std::string manual_page() {
  std::string page = format(
      ".\\\" {}\n.TH PILLION 1\n.nh\n.ad l\n.SH NAME\n"
      "pillion \\- supervise programs for Synapsys Core and Pinboard\n"
      ".SH SYNOPSIS\n.B pillion\n.I COMMAND\n.RI [ OPTIONS ]\n.RI [ ARGUMENTS ]\n"
      ".SH DESCRIPTION\nPillion supervises unmodified programs. It reports their state and output to "
      "Synapsys "
      "Core, and registers them with Pinboard. Each is on only when its URL is set.\n.SH COMMANDS\n",
      notice);
  for (const cli::Command& command : cli::commands()) {
    page +=
        manual_entry(trim(format("{} {}", command.name, command.operands)), format("{}.", command.summary));
    if (command.own_options.empty()) continue;
    page += ".RS\n";
    for (const cli::Option& option : command.own_options) {
      const std::string letter = option.letter == 0 ? "" : format("-{}, ", option.letter);
      page += manual_entry(trim(format("{}--{} {}", letter, option.flag, option.form.placeholder)),
                           format("{}.", option.help));
    }
    page += ".RE\n";
  }
  page += format(".SH SETTINGS\nEach is listed with its flag, its key in pillion.toml and its variable. {}\n",
                 roff(rules));
  for (const config::Section& section : config::sections()) {
    page += format(".SS {}\n{}", section.title, section.per_process ? format("{}\n", process_rule) : "");
    for (const Setting& setting : section.settings) page += manual_setting(setting);
  }
  return page + ".SH EXIT STATUS\n" +
         "That of the command for run; for up, 0 after a requested stop, or that of an essential process.\n" +
         manual_entry("78", "A setting or the command line is wrong. Nothing was started.") +
         manual_entry("124", "The command timed out.") + manual_entry("125", "Pillion itself failed.") +
         manual_entry("126", "The command cannot be executed.") +
         manual_entry("127", "The command was not found.");
}

}  // namespace pillion::reference
