#include <faultline/base/error.hpp>
#include <faultline/base/parameters.hpp>
#include <faultline/base/text.hpp>
#include <faultline/base/time.hpp>

#include "support/test.hpp"

namespace faultline::test {

TEST_CASE("durations are read as people type them") {
  CHECK(parse_duration("60s", "for") == 60s);
  CHECK(parse_duration(" 1.5 MS ", "for") == 1500us);
  CHECK(parse_duration("2m30s", "for") == 150s);
  CHECK(parse_duration("10 minutes", "for") == 600s);
  CHECK(parse_duration("1,5s", "for") == 1500ms);
  CHECK_THROWS_WITH(parse_duration("1,500 s", "for"), contains("comma"));
  CHECK(parse_duration("Forever", "for") == forever);
  for (const char* bad : {"", "60", "-1s", "1..5s", "s", "5 parsecs", "99999999999999h"})
    CHECK_THROWS_WITH(parse_duration(bad, "for"), contains("for must be a duration"));
}

TEST_CASE("durations print briefly or exactly") {
  CHECK(format_duration(2'315'432ns) == "2.315ms");
  CHECK(format_duration(86'400s) == "86400s");
  for (const Duration duration : {0ns, 1ns, 2'315'432ns, Duration(600s), forever})
    CHECK(parse_duration(format_exact_duration(duration), "it") == duration);
}

TEST_CASE("a misspelled name gets the nearest valid one") {
  CHECK_THAT(format_unknown_name("scenario", "2cp", {"raft", "3pc", "2pc"}), contains("did you mean '2pc'"));
}

TEST_CASE("numbers outside their range are refused by name") {
  CHECK(parse_unsigned("1_000", "--runs") == 1000);
  CHECK_THROWS_WITH(parse_unsigned("-1", "--runs"), contains("--runs must be"));
  CHECK_THROWS_WITH(parse_number("nan", "loss", 0, 1), contains("loss must be"));
}

TEST_CASE("files are replaced whole and read within a limit") {
  const TemporaryDirectory directory;
  const auto path = directory.write("deep/file", "12345");
  CHECK(read_file(path, 5) == "12345");
  CHECK_THROWS_WITH(read_file(path, 4), contains("larger than the limit"));
  CHECK_THROWS_WITH(write_file(path + "/below", "x"), contains("cannot write"));
  CHECK_THROWS_WITH(write_file("/dev/full", "x"), contains("No space left"));
}

TEST_CASE("parameters may be negative, and have capitals in their names and options") {
  Parameters parameters(Parameters::parse({"offset=-3", "MaxSize=2", "mode=wal"}));
  CHECK(parameters.integer("offset", 0, -5, 5, "") == -3);
  CHECK(parameters.count("maxSize", 1, 1, 5, "") == 2);
  CHECK(parameters.one_of("mode", {"DELETE", "WAL"}, "") == 1);
  CHECK_NOTHROW(parameters.reject_undeclared());
  CHECK(Parameters(Parameters::Values{{"Size", "5"}}).count("Size", 1, 1, 9, "") == 5);
}

}  // namespace faultline::test
