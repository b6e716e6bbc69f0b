#include "base/exit_code.hpp"
#include "calendar/moment.hpp"
#include "cli/control_client.hpp"
#include "cli/output.hpp"
#include "logs/browser.hpp"
#include "state/directory.hpp"

namespace pillion::cli {
namespace {

constexpr std::uint64_t lines_before_following = 10;

int print_from_journal(const std::string& state_dir, const logs::Query& query) {
  Result<> printed = state::Directory::check_format(state_dir);
  if (printed) printed = logs::print_journal(state::Directory::journal_in(state_dir), query, STDOUT_FILENO);
  if (!printed) return complain(printed.error());
  if (query.follow) log::info("no Pillion is running here, so there is nothing to follow");
  return 0;
}

int print_from(const ControlClient& pillion, const logs::Query& query) {
  const logs::Conditions& conditions = query.conditions;
  const std::string target =
      format("/logs?{}lines={}&follow={}&json={}&since={}&until={}&grep={}&level={}", query_for(query.names),
             query.last ? std::to_string(*query.last) : "", query.follow, query.json, conditions.since,
             conditions.until, percent_encode(conditions.pattern), name_of(conditions.least));
  int status = 0;
  const auto answer = pillion.get(target, [&](std::string_view text) {
    status = print(text);
    return status == 0;
  });
  const bool followed_to_the_end = !answer && query.follow && answer.error().code == ECONNRESET;
  return answer || followed_to_the_end || status != 0 ? status : complain(answer.error());
}

Result<logs::Conditions> conditions_in(const Arguments& arguments) {
  logs::Conditions conditions{.pattern = arguments.value("grep")};
  for (const auto& [flag, timestamp] :
       {std::pair("since", &conditions.since), std::pair("until", &conditions.until)}) {
    if (!arguments.flags.contains(flag)) continue;
    const auto time =
        calendar::parse_moment(arguments.value(flag), std::chrono::system_clock::now(),
                               timestamp == &conditions.since ? calendar::Edge::start : calendar::Edge::end);
    if (!time) return fail("--{}: {}", flag, time.error().message);
    *timestamp = format_timestamp(*time);
  }
  // "--since 22:00 --until 06:00" is also the night that is not over yet.
  if (const std::string until = arguments.value("until");
      conditions.since > conditions.until && until.contains(':') && !until.contains('-'))
    conditions.until =
        format_timestamp(calendar::parse_moment(until, std::chrono::system_clock::now() + 24h).value());
  if (!conditions.until.empty() && conditions.since > conditions.until)
    return fail("--since is {}, which is later than --until, {}", conditions.since, conditions.until);
  if (arguments.flags.contains("level")) {
    const auto level = logs::level_named(arguments.value("level"));
    if (!level) return fail("--level: write trace, debug, info, notice, warning, error or fatal");
    conditions.least = *level;
  }
  if (arguments.flags.contains("grep") && arguments.flags.at("grep").size() > 1)
    return fail("--grep: give one pattern, such as 'this|that'");
  if (const auto filter = logs::Filter::make(conditions); !filter)
    return fail("--grep: {}", filter.error().message);
  return conditions;
}

Result<logs::Query> query_in(const Arguments& arguments) {
  auto conditions = conditions_in(arguments);
  if (!conditions) return std::unexpected(conditions.error());
  logs::Query query{.names = arguments.operands,
                    .follow = arguments.value("follow") == "true",
                    .json = arguments.value("json") == "true",
                    .conditions = std::move(*conditions)};
  if (query.follow && !query.conditions.until.empty())
    return fail("--follow has no end; leave out either it or --until");
  if (arguments.flags.contains("lines")) {
    query.last = parse_integer<std::uint64_t>(arguments.value("lines"));
    if (!query.last) return fail("-n needs a number of lines");
  } else if (query.follow && query.conditions.since.empty()) {
    query.last = lines_before_following;
  }
  return query;
}

}  // namespace

int logs_command(const Arguments& arguments) {
  const auto query = query_in(arguments);
  if (!query) return complain(query.error(), exit_code::bad_configuration);

  const auto location = locate(arguments);
  if (!location) return complain(location.error());
  const auto pillion = ControlClient::find(*location);
  if (pillion) return print_from(*pillion, *query);
  if (pillion.error().code != ENOENT || ::access(location->state_dir.c_str(), F_OK) != 0)
    return complain(pillion.error());
  return print_from_journal(location->state_dir, *query);
}

}  // namespace pillion::cli
