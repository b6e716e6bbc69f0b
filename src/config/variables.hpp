#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "config/dotenv.hpp"
#include "config/expand.hpp"
#include "config/problems.hpp"
#include "config/setting.hpp"
#include "config/steps.hpp"

namespace pillion::config {

using ExpandedTable = std::map<std::string, Result<Expanded>, std::less<>>;

/// Expands the values of `process.env` as written in TOML. A name is looked for among the other keys, then in
/// `from_files`, then in `outer`; PORT is the process's port if it has one. A key that fails only because
/// another does is left out. `room` is as for `expand`.
ExpandedTable expand_env_table(const Process& process, const Environment& from_files,
                               const Environment& outer, std::size_t& room);

/// As `read_values`, for a process. With `expand` it leaves the values that may hold references, and gives
/// them back.
Values read_all_but_references(const Values& values, Draft& draft, Problems& problems);

/// Gives processes their own variables, none of which holds a copy of `secrets`. Each file is read once.
class Variables {
 public:
  Variables(const Request& request, const Sources& sources, const std::vector<std::string>& secrets,
            Problems& problems);

  /// Expands the `env` that the draft has, and adds what its files set. `env` wins, and then the later file.
  void resolve(Draft& draft, const ProcessValues& written);

  /// After `resolve`: expands these values with the variables that the process gets, and reads them.
  /// False if any is refused.
  bool read_references(const Values& values, Draft& draft);

 private:
  Result<Value> expanded(std::string_view key, Value value, const Process& process, std::size_t& room) const;
  /// `secret` is as in an Assignment.
  Result<> check_secret(std::string_view value, std::string_view secret) const;
  const Dotenv& read_once(const std::string& path, const Origin& origin);
  void add_file(const Dotenv& variables, const std::string& path, const Environment& env,
                Environment& from_files);
  void expand_env(Process& process, const Value& written, const Environment& from_files);
  /// Whether a child may be given this variable, and can be. `secret` is as in an Assignment.
  Result<> check(std::string_view name, std::string_view value, std::string_view secret) const;
  bool is_full() const;
  void report_if_full(const Origin& origin);

  const Request& request_;
  const std::vector<std::string>& secrets_;
  Problems& problems_;
  Dotenv beside_procfile_;
  std::string beside_procfile_path_;
  std::map<std::string, Dotenv> files_;
  /// A line of a file is reported once, however many processes get it.
  std::set<const Assignment*> reported_;
  std::size_t size_ = 0;
};

}  // namespace pillion::config
