#include "config/variables.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "config/commands.hpp"
#include "config/environment.hpp"
#include "config/limits.hpp"
#include "config/parse.hpp"
#include "config/text.hpp"
#include "config/words.hpp"

namespace pillion::config {
namespace {

/// A TOML table has no order, so a key is expanded when another first needs it.
class EnvTable {
 public:
  EnvTable(const Process& process, const Environment& from_files, const Environment& outer, std::size_t& room)
      : process_(process),
        from_files_(from_files),
        outer_(outer),
        room_(room),
        port_(std::to_string(process.port.value_or(0))) {}

  ExpandedTable run() {
    for (const auto& [name, text] : process_.env) {
      if (room_ > 0) value_of(name, text);
    }
    std::erase_if(done_,
                  [](const auto& entry) { return !entry.second && entry.second.error().message.empty(); });
    return std::move(done_);
  }

 private:
  const Result<Expanded>& value_of(const std::string& name, std::string_view text) {
    if (const auto known = done_.find(name); known != done_.end()) return known->second;
    under_way_.push_back(name);
    auto value = expand(text, Syntax::toml, [this](std::string_view other) { return look_up(other); }, room_);
    under_way_.pop_back();
    return done_.emplace(name, std::move(value)).first->second;
  }

  Result<std::optional<ExpandedView>> look_up(std::string_view name) {
    if (name == "PORT" && process_.port) return ExpandedView{port_};
    if (name == "PORT" && port_is_chosen_later()) {
      return fail("the port is chosen only when a child starts; {}use $PORT in the command",
                  process_.instances == Instances::per_id ? "" : "set port, or ");
    }
    if (const auto other = process_.env.find(name); other != process_.env.end() && name != under_way_.back())
      return look_up_key(other->first, other->second);
    if (const auto found = from_files_.find(name); found != from_files_.end())
      return ExpandedView{found->second};
    if (const auto found = outer_.find(name); found != outer_.end())
      return view_of_variable(name, found->second);
    return std::nullopt;
  }

  Result<std::optional<ExpandedView>> look_up_key(const std::string& name, std::string_view text) {
    if (const auto first = std::ranges::find(under_way_, name); first != under_way_.end()) {
      return fail("the references form a cycle: {} -> {}; write one of these values out",
                  excerpt(join({first, under_way_.end()}, " -> ")), excerpt(name));
    }
    if (under_way_.size() > limits::nesting)
      return fail("references lead through more keys than the limit of {}", limits::nesting);
    const auto& value = value_of(name, text);
    if (!value) return std::unexpected(Error{});  // That key has the message.
    return ExpandedView{value->value, value->secret};
  }

  /// With `expose` or namespaces and no port, the process's own PORT variable names the port, or else a free
  /// one is taken.
  bool port_is_chosen_later() const {
    if (!process_.takes_requests()) return false;
    return process_.instances == Instances::per_id ||
           (!process_.env.contains("PORT") && !from_files_.contains("PORT"));
  }

  const Process& process_;
  const Environment& from_files_;
  const Environment& outer_;
  std::size_t& room_;
  std::string port_;
  std::vector<std::string> under_way_;
  ExpandedTable done_;
};

/// Where each variable of an `env` in TOML was written.
std::map<std::string_view, unsigned> lines_of_names(const Value& written) {
  std::map<std::string_view, unsigned> lines;
  for (std::size_t at = 0; at < written.item_lines.size(); ++at) {
    const std::string_view item = written.items[at];
    lines[item.substr(0, item.find('='))] = written.item_lines[at];
  }
  return lines;
}

}  // namespace

ExpandedTable expand_env_table(const Process& process, const Environment& from_files,
                               const Environment& outer, std::size_t& room) {
  return EnvTable(process, from_files, outer, room).run();
}

Values read_all_but_references(const Values& values, Draft& draft, Problems& problems) {
  Values left;
  const auto expand = values.find("expand");
  if (expand == values.end() || expand->second.items.empty() ||
      !parse::boolean(expand->second).value_or(false)) {
    read_values(values, true, draft, problems);
    return left;
  }
  Values plain = values;
  for (const std::string_view key : {"command", "dir", "user", "stdout_file", "stderr_file"})
    left.insert(plain.extract(key));
  read_values(plain, true, draft, problems);
  return left;
}

Variables::Variables(const Request& request, const Sources& sources, const std::vector<std::string>& secrets,
                     Problems& problems)
    : request_(request),
      secrets_(secrets),
      problems_(problems),
      beside_procfile_(sources.dotenv),
      beside_procfile_path_(sources.dotenv_file) {
  // Each process of a Procfile has a port of its own.
  std::erase_if(beside_procfile_,
                [](const auto& entry) { return entry.first == "PORT" || is_private_variable(entry.first); });
}

void Variables::resolve(Draft& draft, const ProcessValues& written) {
  if (is_full()) return;
  const Origin& origin = written.origin_of("env_file");
  Environment& env = draft.process.env;
  Environment from_files;
  for (const std::string& path : std::views::reverse(draft.env_files))
    add_file(read_once(path, origin), path, env, from_files);
  add_file(beside_procfile_, beside_procfile_path_, env, from_files);

  // A shell or Kubernetes has expanded the value of a flag already.
  const auto table = written.values.find("env");
  if (table != written.values.end() && table->second.source == Source::file && !is_full())
    expand_env(draft.process, table->second, from_files);
  env.merge(from_files);
  report_if_full(origin);
}

void Variables::report_if_full(const Origin& origin) {
  if (is_full()) {
    problems_.add(origin, format("the processes' variables together pass the limit of {} MiB",
                                 limits::environment_bytes >> 20));
  }
}

bool Variables::read_references(const Values& values, Draft& draft) {
  if (values.empty()) return true;
  if (is_full()) return false;
  const std::size_t earlier_problems = problems_.count();
  std::size_t room = limits::expanded_bytes + 1;
  for (const auto& [key, written] : values) {
    auto value = expanded(key, written, draft.process, room);
    if (value) read_values({{key, std::move(*value)}}, true, draft, problems_);
    if (!value) problems_.add(written.origin, value.error().message);
    if (key == "command") draft.process.written_command = parse::command(written).value_or(Command{});
  }
  size_ += limits::expanded_bytes + 1 - room;
  report_if_full(values.begin()->second.origin);
  return problems_.count() == earlier_problems;
}

Result<Value> Variables::expanded(std::string_view key, Value value, const Process& process,
                                  std::size_t& room) const {
  const auto look_up = [&](std::string_view name) -> Result<std::optional<ExpandedView>> {
    if (name == "PORT" && (process.port || process.takes_requests()))
      return fail(
          "each child gets its port only when it starts; remove expand, and a shell will fill in $PORT");
    if (const auto own = process.env.find(name); own != process.env.end()) return ExpandedView{own->second};
    const auto outer = request_.environment.find(name);
    return outer == request_.environment.end() ? std::nullopt
                                               : std::optional(view_of_variable(name, outer->second));
  };
  for (std::string& item : value.items) {
    auto text = expand(item, Syntax::toml, look_up, room);
    const Result<> allowed = text ? check_secret(text->value, text->secret) : std::unexpected(text.error());
    if (!allowed) return std::unexpected(allowed.error());
    item = std::move(text->value);
  }
  if (key != "command" || value.is_list) return value;
  auto words = split_words(value.text());
  if (!words) return std::unexpected(words.error());
  value.items = std::move(*words);
  value.is_list = true;
  return value;
}

const Dotenv& Variables::read_once(const std::string& path, const Origin& origin) {
  const auto [entry, fresh] = files_.try_emplace(path);
  if (!fresh) return entry->second;
  if (const auto text = read_text_file(path)) {
    entry->second = parse_dotenv(*text, path, request_.environment, problems_);
  } else {
    problems_.add(origin, format("{} {}", path, text.error().message));
  }
  // The same file often sets up Pillion too. A token that is not Pillion's own is the child's.
  std::erase_if(entry->second, [&](const auto& pair) {
    return is_secret_variable(pair.first) && std::ranges::count(secrets_, trim(pair.second.value)) > 0;
  });
  return entry->second;
}

void Variables::add_file(const Dotenv& variables, const std::string& path, const Environment& env,
                         Environment& from_files) {
  constexpr std::size_t cost_of_entry = 100;
  for (const auto& [name, assignment] : variables) {
    if (is_full()) return;
    size_ += cost_of_entry + name.size() + assignment.value.size();
    if (!from_files.emplace(name, assignment.value).second) continue;
    // A value that `env` replaces needs no room in the child, but `env` may still copy a secret out of it.
    if (env.contains(name) && assignment.secret.empty()) continue;
    const auto checked = check(name, assignment.value, assignment.secret);
    if (!checked && reported_.insert(&assignment).second)
      problems_.add({path, assignment.line, name}, checked.error().message);
  }
}

void Variables::expand_env(Process& process, const Value& written, const Environment& from_files) {
  std::size_t room = limits::expanded_bytes + 1;
  const auto lines = lines_of_names(written);
  for (auto& [name, value] : expand_env_table(process, from_files, request_.environment, room)) {
    const auto checked = value ? check(name, value->value, value->secret) : std::unexpected(value.error());
    if (checked) {
      process.env[name] = std::move(value->value);
    } else {
      problems_.add({written.origin.file, lines.at(name), format("{}.{}", written.origin.name, name)},
                    checked.error().message);
    }
  }
  size_ += limits::expanded_bytes + 1 - room;
}

Result<> Variables::check(std::string_view name, std::string_view value, std::string_view secret) const {
  if (auto allowed = check_secret(value, secret); !allowed) return allowed;
  return check_exec_string(name.size() + 1 + value.size());
}

Result<> Variables::check_secret(std::string_view value, std::string_view secret) const {
  const auto is_copied = [&](const std::string& own) { return value.contains(own); };
  if (!secret.empty() && std::ranges::any_of(secrets_, is_copied)) {
    return fail(
        "would give Pillion's own {} to a child; remove the reference, or if that is meant, "
        "give Pillion a copy under another name and refer to that",
        secret);
  }
  return {};
}

bool Variables::is_full() const { return size_ > limits::environment_bytes; }

}  // namespace pillion::config
