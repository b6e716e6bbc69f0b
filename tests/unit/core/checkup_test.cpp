#include "core/checkup.hpp"

#include "unit/core/fixture.hpp"

namespace pillion::test {
namespace {

using Part = core::Fault::Part;

struct CheckupFixture : CoreFixture {
  std::optional<Part> faulty_part() {
    const auto transport = network.connect();
    std::optional<std::expected<void, core::Fault>> result;
    core::check_up(*transport, options.config, [&](auto checked) { result = checked; });
    clock.advance(1min);
    CHECK(network.core.database.workers.empty());
    return result.value() ? std::nullopt : std::optional(result->error().part);
  }
};

TEST_CASE_FIXTURE(CheckupFixture, "a checkup passes good settings, and creates no worker") {
  give_credentials();
  CHECK(faulty_part() == std::nullopt);
  CHECK(called("/login") == 1);
}

TEST_CASE_FIXTURE(CheckupFixture, "a checkup names the part that is at fault") {
  give_credentials();
  options.config.operator_password = {"wrong"};
  CHECK(faulty_part() == Part::operator_login);
  options.config.token = {"wrong"};
  CHECK(faulty_part() == Part::token);
  options.config.token = {.file = "/nonexistent/token"};
  CHECK(faulty_part() == Part::token);
  options.config.url = *parse_url("http://core.test/console");
  CHECK(faulty_part() == Part::url);

  using Stage = http::Failure::Stage;
  for (const auto& [stage, part] :
       {std::pair{Stage::dns, Part::dns}, {Stage::connect, Part::tcp}, {Stage::tls, Part::tls}}) {
    always({.arrives = false, .instead = std::unexpected(http::Failure{stage, "no"})});
    CHECK(faulty_part() == part);
  }
}

}  // namespace
}  // namespace pillion::test
