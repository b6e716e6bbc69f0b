#include "core/operator_wire.hpp"

#include "base/json.hpp"
#include "base/text.hpp"

namespace pillion::core {
namespace {

/// Empty if it is not set, or could not be sent back in a header.
std::string cookie_in(const http::Response& response, std::string_view name) {
  const std::string prefix = format("{}=", name);
  for (const auto& [header, content] : response.headers) {
    if (header != "set-cookie" || !content.starts_with(prefix)) continue;
    const std::string value = content.substr(prefix.size(), content.find(';') - prefix.size());
    if (printable(value) == value) return value;
  }
  return "";
}

constexpr std::size_t page_size = 100;

http::Headers headers_of(const Session& session) {
  if (session.id.empty()) return {};
  return {{"Cookie", format("synapsys_session={}; synapsys_csrf={}", session.id, session.csrf)},
          {"X-CSRF-Token", session.csrf}};
}

}  // namespace

http::Request login_request(const config::Core& worker, std::string_view password) {
  json::Writer out;
  out.begin_object().field("username", worker.operator_user).field("password", password).end_object();
  return {.method = "POST",
          .target = worker.url.target_with("/api/auth/login"),
          .body = out.take(),
          .timeout = worker.request_timeout};
}

Result<Session> read_login(const http::Outcome& outcome) {
  if (outcome && outcome->status == 401) return fail("HTTP 401: the operator's name or password is wrong");
  const auto body = body_of(outcome);
  if (!body) return std::unexpected(body.error());
  Session session{cookie_in(*outcome, "synapsys_session"), cookie_in(*outcome, "synapsys_csrf")};
  if (session.id.empty() != session.csrf.empty() || trim(*body).starts_with('<'))
    return fail("the login did not set Core's cookies");
  return session;
}

http::Request listing_request(const config::Core& worker, const Session& session, unsigned page) {
  // Core takes 200 characters at most. This many bytes, cut between two characters, are no more.
  std::string_view search = std::string_view(worker.worker_name).substr(0, 200);
  while (search.size() < worker.worker_name.size() && !search.empty() &&
         (static_cast<unsigned char>(worker.worker_name[search.size()]) & 0xC0U) == 0x80U)
    search.remove_suffix(1);
  return {.target = worker.url.target_with("/api/state") +
                    format("?processesSearch={}&processesPageSize={}&processesPage={}",
                           percent_encode(search), page_size, page),
          .headers = headers_of(session),
          .timeout = worker.request_timeout};
}

Result<Page> read_page(const http::Outcome& outcome, std::string_view worker_name) {
  const auto body = body_of(outcome);
  if (!body) return std::unexpected(body.error());
  Page page;
  std::size_t count = 0;
  const auto document = json::parse_reply(*body, "processOverviews", [&](const json::Value& entry) {
    const auto name = json::string_at(entry, "name");
    const auto id = json::integer_at(entry, "id");
    if (++count == 1) page.first_id = id.value_or(0);
    if (!name || !id || json::string_at(entry, "workerName") != worker_name) return false;
    const auto desired = json::string_at(entry, "desiredState");
    const bool unacked = json::integer_at(entry, "desiredToken") > json::integer_at(entry, "ackToken");
    page.processes.emplace(
        *name, Listed{*id,
                      value_named<supervise::State>(json::string_at(entry, "currentState"))
                          .value_or(supervise::State::idle),
                      Token{std::max<std::int64_t>(json::integer_at(entry, "desiredToken").value_or(0), 0)},
                      unacked && (desired == "running" || desired == "stopping")});
    return true;
  });
  if (!document) return fail("the list of processes cannot be read: {}", document.error().message);
  if (!json::find(*document, "processOverviews")) return fail("the list of processes cannot be read");
  page.is_full = count >= page_size;
  return page;
}

http::Request start_request(const config::Core& worker, const Session& session, const Listed& process) {
  return {.method = "PUT",
          .target = worker.url.target_with(format("/api/processes/{}/desired-state", process.id)),
          .headers = headers_of(session),
          .body = R"({"desiredState":"running"})",
          .timeout = worker.request_timeout};
}

}  // namespace pillion::core
