#include "base/exit_code.hpp"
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
  const std::string target = format("/logs?name={}&lines={}&follow={}", percent_encode(join(query.names, "")),
                                    query.last ? std::to_string(*query.last) : "", query.follow);
  int status = 0;
  const auto answer = pillion.get(target, [&](std::string_view text) {
    status = print(text);
    return status == 0;
  });
  const bool followed_to_the_end = !answer && query.follow && answer.error().code == ECONNRESET;
  return answer || followed_to_the_end || status != 0 ? status : complain(answer.error());
}

}  // namespace

int logs_command(const Arguments& arguments) {
  logs::Query query{.names = arguments.operands, .follow = arguments.value("follow") == "true"};
  if (arguments.flags.contains("lines")) {
    query.last = parse_integer<std::uint64_t>(arguments.value("lines"));
    if (!query.last) return complain({"-n needs a number of lines"}, exit_code::bad_configuration);
  } else if (query.follow) {
    query.last = lines_before_following;
  }

  const auto location = locate(arguments);
  if (!location) return complain(location.error());
  const auto pillion = ControlClient::find(*location);
  if (pillion) return print_from(*pillion, query);
  if (pillion.error().code != ENOENT || ::access(location->state_dir.c_str(), F_OK) != 0)
    return complain(pillion.error());
  return print_from_journal(location->state_dir, query);
}

}  // namespace pillion::cli
