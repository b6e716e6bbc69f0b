#include "http/forward_proxy.hpp"

#include <doctest/doctest.h>

#include <map>

namespace pillion::http {
namespace {

std::string proxy_for(const char* url, const std::map<std::string, std::string>& variables) {
  const auto proxy = forward_proxy_for(parse_url(url).value(), [&](const char* name) {
    return variables.contains(name) ? variables.at(name).c_str() : nullptr;
  });
  if (!proxy) return "error";
  return *proxy ? (*proxy)->text() : "direct";
}

}  // namespace

TEST_CASE("each scheme has its own proxy variable, and lower case wins") {
  CHECK(proxy_for("https://core", {{"HTTPS_PROXY", "proxy:3128"}}) == "http://proxy:3128");
  CHECK(proxy_for("http://core", {{"HTTPS_PROXY", "proxy:3128"}}) == "direct");
  CHECK(proxy_for("http://core", {{"HTTP_PROXY", "http://a"}, {"http_proxy", "http://u:p@b"}}) == "http://b");
  CHECK(proxy_for("http://core", {{"HTTP_PROXY", "socks5://a"}}) == "error");
}

TEST_CASE("NO_PROXY exempts domains, addresses and ranges, and nothing that merely looks alike") {
  const std::map<std::string, std::string> variables{
      {"HTTP_PROXY", "proxy"}, {"NO_PROXY", "example.com, .svc,only:81,127.8.0.0/13,::1"}};
  for (const char* url : {"http://example.com", "http://a.example.com:1", "http://core.svc", "http://only:81",
                          "http://example.com.", "http://127.15.0.1", "http://[::1]"}) {
    CHECK(proxy_for(url, variables) == "direct");
  }
  for (const char* url : {"http://notexample.com", "http://only", "http://127.16.0.1"}) {
    CHECK(proxy_for(url, variables) == "http://proxy");
  }
  CHECK(proxy_for("http://core", {{"HTTP_PROXY", "proxy"}, {"no_proxy", "*"}}) == "direct");
}

}  // namespace pillion::http
