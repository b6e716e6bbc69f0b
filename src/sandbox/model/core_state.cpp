#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "sandbox/model/core.hpp"

namespace pillion::sandbox {
namespace {

constexpr std::int64_t default_page_size = 10;
constexpr std::int64_t largest_page_size = 100;
constexpr std::int64_t longest_search = 200;

struct Overview {
  WallTime last_beat;
  const CoreProcess* process;
};

/// 0 if the parameter is there and is no number.
std::int64_t number_in(const Request& request, std::string_view name, std::int64_t otherwise) {
  return request.query(name).empty() ? otherwise : request.query_integer(name, 0);
}

std::int64_t characters_in(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

/// Those of the worker that beat last come first, and the newest of them first.
std::vector<Overview> overviews_matching(const CoreModel::Database& database, std::string_view search) {
  const std::string wanted = lower_case(search);
  const auto matches = [&](std::string_view text) { return lower_case(text).contains(wanted); };
  std::vector<Overview> found;
  for (const auto& [worker_name, worker] : database.workers) {
    const bool worker_matches = matches(worker_name) || matches(worker.host);
    for (const auto& [name, process] : worker.processes) {
      if (worker_matches || matches(name)) found.push_back({worker.last_beat, &process});
    }
  }
  std::ranges::sort(found, std::greater(),
                    [](const Overview& row) { return std::pair(row.last_beat, row.process->id); });
  return found;
}

}  // namespace

Response CoreModel::handle_state(const Request& request) const {
  const std::string search(trim(request.query("processesSearch")));
  const std::int64_t size = number_in(request, "processesPageSize", default_page_size);
  const std::int64_t wanted_page = number_in(request, "processesPage", 1);
  if (characters_in(search) > longest_search) return text_response(400, "processesSearch is too long");
  if (size < 1 || size > largest_page_size) return text_response(400, "processesPageSize is out of range");
  if (wanted_page < 1) return text_response(400, "processesPage must be 1 or more");

  const std::vector<Overview> found = overviews_matching(database, search);
  const std::int64_t total = std::ssize(found);
  const std::int64_t pages = std::max<std::int64_t>((total + size - 1) / size, 1);
  const std::int64_t page = std::min(wanted_page, pages);

  json::Writer out;
  out.begin_object().key("processOverviews").begin_array();
  for (std::int64_t index = (page - 1) * size; index < std::min(page * size, total); ++index) {
    write_process_fields(out.begin_object(), *found[index].process);
    out.end_object();
  }
  out.end_array().key("pagination").begin_object().key("processes").begin_object();
  out.field("page", page).field("pageSize", size).field("totalItems", total).field("totalPages", pages);
  return json_response(out.end_object().end_object().end_object().take());
}

}  // namespace pillion::sandbox
