#include "cli/top/picture.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "calendar/zone.hpp"
#include "cli/top/line.hpp"
#include "logs/console.hpp"
#include "logs/level.hpp"

namespace pillion::cli::top {
namespace {

constexpr Style bold{.plain = "1"}, faint{.plain = "2"}, good{"32"}, unsure{"33"}, bad{"31", "1"},
    accent{"36", "1"};
constexpr Style badge{"30;46", "1"}, selection{"48;5;237;38;5;255", "7"};

/// The title, the heads of the columns, the rule above the log, and the keys.
constexpr std::size_t fixed_rows = 4;

Style style_of_state(std::string_view state, bool is_ready = true) {
  if (state == "failed" || state == "crashing") return bad;
  if (state == "idle" || state == "stopped") return faint;
  return state == "running" && is_ready ? good : unsure;
}

std::string title_row(const Scene& scene, std::size_t columns) {
  std::vector<std::pair<std::string, Style>> facts;
  std::map<std::string_view, std::size_t> counts;
  for (const StatusRow& row : scene.rows) counts[row.state] += row.is_copy ? 0 : 1;
  for (const std::string_view state :
       split("running waiting restarting stopping crashing failed idle", ' ')) {
    if (counts[state] > 0) facts.emplace_back(format("{} {}", counts[state], state), style_of_state(state));
  }
  for (const auto& [name, is_well] : scene.servers)
    facts.emplace_back(name + (is_well ? " ok" : " failing"), is_well ? good : bad);
  if (!scene.trouble.empty()) facts = {{scene.trouble, bad}};
  std::size_t width = 0;
  for (const auto& [text, style] : facts) width += width_of(text) + 2;

  Line line(columns, scene.has_colour);
  line.put(" pillion ", badge).put(" ");
  const std::size_t start = std::max(line.column(), columns + 1 - std::min(width, columns));
  line.put(scene.title, bold, start - std::min(start, line.column() + 2)).at(start);
  for (const auto& [text, style] : facts) line.put(text, style).at(line.column() + 2);
  return line.take();
}

enum Column : std::uint8_t { name, state, pid, uptime, restarts, cpu, memory, next_run, note, column_count };
using Cells = std::array<std::string, column_count>;
using Widths = std::array<std::size_t, column_count>;

const Cells& heads() {
  static const Cells cells{"NAME", "STATE", "PID", "UPTIME", "RESTARTS", "CPU", "MEMORY", "NEXT RUN", "NOTE"};
  return cells;
}

Cells cells_of(const StatusRow& row, const Scene& scene, WallTime now) {
  const auto percent = scene.cpu_percent.find(row.name);
  const auto next = calendar::parse_time(row.next_run);
  return {(row.is_copy ? "  " : "") + row.name,
          (row.state == "idle" || row.state == "stopped" ? "○ " : "● ") + row.state,
          row.pid,
          row.uptime,
          row.restarts,
          percent == scene.cpu_percent.end() ? "-" : format("{:.1f}%", percent->second),
          row.memory,
          next ? "in " + format_duration(std::chrono::ceil<std::chrono::seconds>(*next - now)) : "-",
          row.note};
}

/// They do not follow the figures, so that the table holds still. A narrow terminal loses the lesser columns.
Widths widths_for(const Scene& scene, std::size_t columns) {
  Widths widths{4, 12, 7, 6, 8, 6, 10, 9, 0};
  for (const StatusRow& row : scene.rows)
    widths[name] = std::max(widths[name], width_of(row.name) + (row.is_copy ? 2 : 0));
  widths[name] = std::min(widths[name], std::max<std::size_t>(columns / 3, 4));
  if (std::ranges::all_of(scene.rows, &std::string::empty, &StatusRow::next_run)) widths[next_run] = 0;
  const auto total = [&] {
    std::size_t sum = 0;
    for (const std::size_t width : widths) sum += width == 0 ? 0 : width + 2;
    return sum;
  };
  for (const Column lesser : {pid, uptime, next_run, restarts, memory, cpu}) {
    if (total() > columns) widths[lesser] = 0;
  }
  widths[note] = columns > total() + 8 ? columns - total() - 2 : 0;
  return widths;
}

void put_cells(Line& line, const Cells& cells, const Widths& widths, const auto& style_of) {
  for (std::size_t start = 2, column = 0; column < column_count; ++column) {
    if (widths[column] == 0) continue;
    const bool is_figure = column >= pid && column <= next_run;
    const std::size_t gap =
        is_figure ? widths[column] - std::min(widths[column], width_of(cells[column])) : 0;
    line.at(start + gap).put(cells[column], style_of(column), widths[column] - gap);
    start += widths[column] + 2;
  }
}

std::string table_row(const Scene& scene, std::size_t at, const Widths& widths, std::size_t columns,
                      WallTime now) {
  const StatusRow& row = scene.rows[at];
  const Cells cells = cells_of(row, scene, now);
  Line line(columns, scene.has_colour, at == scene.selected ? selection : Style{});
  if (at == scene.selected) line.put("▌", accent);
  put_cells(line, cells, widths, [&](std::size_t column) {
    if (!scene.trouble.empty()) return faint;
    if (column == name) return row.is_copy ? Style{} : bold;
    if (column == state) return style_of_state(row.state, row.is_ready);
    if (column == restarts && cells[column] != "0" && !row.is_copy) return unsure;
    return column == note || cells[column] == "-" ? faint : Style{};
  });
  return line.take();
}

std::string rule_row(const Scene& scene, std::size_t height, std::size_t columns) {
  std::string rule;
  for (std::size_t at = 0; at < columns; ++at) rule += "─";
  Line line(columns, scene.has_colour);
  line.put(rule, faint)
      .at(2)
      .put(format(" {} ", scene.log_of.empty() ? "all processes" : scene.log_of), accent);
  const std::string place =
      format(" {}-{} of {} ", scene.first_shown + 1, scene.first_shown + height, scene.rows.size());
  if (height < scene.rows.size() && line.room() > place.size() + 2)
    line.at(columns - place.size() - 2).put(place, faint);
  return line.take();
}

Style style_of_level(std::optional<logs::Level> level) {
  if (level >= logs::Level::error) return {bad.colour};
  if (level == logs::Level::warning) return unsure;
  return level <= logs::Level::debug ? faint : Style{};
}

std::string log_row(const Scene& scene, std::string_view object, const Widths& widths, std::size_t columns) {
  static constexpr auto palette = names("36", "35", "34", "32", "96", "95", "94", "92");
  const auto parsed = json::parse(object);
  const std::string time = parsed ? text_at(*parsed, "time") : "";
  if (time.size() != timestamp_size) return "";
  Line line(columns, scene.has_colour);
  line.at(2).put(logs::local_clock(WallTime(nanoseconds_of(time) * 1ns)), faint).at(12);
  if (scene.log_of.empty()) {
    const std::string process = text_at(*parsed, "process");
    const auto row = std::ranges::find(scene.rows, process, &StatusRow::name);
    line.put(process, row == scene.rows.end() ? faint : Style{palette[row->process % palette.size()]},
             widths[name])
        .at(14 + widths[name]);
  }
  std::string message;
  for (const char letter : json::string_at(*parsed, "message").value_or("").substr(0, 8 * columns))
    letter == '\t' ? void(message += "    ") : void(message += letter);
  return line.put(message, style_of_level(logs::level_named(text_at(*parsed, "level")))).take();
}

std::string keys_row(const Scene& scene, std::size_t columns) {
  Line line(columns, scene.has_colour);
  line.at(2);
  if (!scene.message.empty()) return line.put(scene.message, scene.message_is_bad ? bad : bold).take();
  const char* other_log = scene.log_of.empty() ? "its log" : "all logs";
  for (const auto& [key, effect] : {std::pair("q", "quit"),
                                    {"↑↓", "select"},
                                    {"s", "start"},
                                    {"x", "stop"},
                                    {"r", "restart"},
                                    {"enter", other_log}})
    line.put(key, accent).put(format(" {}   ", effect), faint);
  return line.take();
}

}  // namespace

std::size_t table_height(const Scene& scene, Size size) {
  const std::size_t room = size.rows - std::min(size.rows, fixed_rows);
  return std::min(scene.rows.size(), std::max<std::size_t>(room - (room * 2 / 5), 1));
}

std::vector<std::string> draw(const Scene& scene, std::string_view log, Size size, WallTime now) {
  const Widths widths = widths_for(scene, size.columns);
  const std::size_t height = table_height(scene, size);
  Line head(size.columns, scene.has_colour);
  put_cells(head, heads(), widths, [](std::size_t) { return faint; });
  std::vector<std::string> rows{title_row(scene, size.columns), head.take()};
  for (std::size_t at = scene.first_shown; at < scene.first_shown + height; ++at)
    rows.push_back(table_row(scene, at, widths, size.columns, now));
  rows.push_back(rule_row(scene, height, size.columns));

  const auto log_begins = std::ssize(rows);
  log = log.substr(0, log.rfind('\n') + 1);
  while (!log.empty() && rows.size() + 1 < size.rows) {
    log.remove_suffix(1);
    const std::size_t start = log.rfind('\n') + 1;
    rows.insert(rows.begin() + log_begins, log_row(scene, log.substr(start), widths, size.columns));
    log = log.substr(0, start);
  }
  rows.resize(size.rows - 1);
  rows.push_back(keys_row(scene, size.columns));
  return rows;
}

}  // namespace pillion::cli::top
