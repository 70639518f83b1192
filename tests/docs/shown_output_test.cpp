#include "docs/shown_output.hpp"

namespace faultline::test {

TEST_CASE("a shown output matches only if all that it does not omit is exact") {
  const Lines actual{"2pc, seed 11: FAILED", "", "At 8ms, atomicity", "Report: out/report.html"};
  CHECK(matches_output(actual, actual));
  CHECK(matches_output({"2pc, seed ...: FAILED", "  ...", "Report: ..."}, actual));
  CHECK(matches_output({"...", "At 8ms, atomicity", "..."}, actual));

  CHECK_FALSE(matches_output({}, actual));
  CHECK_FALSE(matches_output({"2pc, seed 11: FAILED"}, actual));
  CHECK_FALSE(matches_output({"2pc, seed ...: ok", "..."}, actual));
  CHECK_FALSE(matches_output({"At 8ms, atomicity", "..."}, actual));
  CHECK_FALSE(matches_output({"...", "At 9ms, atomicity", "..."}, actual));
  CHECK_FALSE(matches_output({"...", "At 8ms", "..."}, actual));
  CHECK_FALSE(matches_output({"...", "Report: ...", "...", "At 8ms, atomicity", "..."}, actual));
  CHECK_FALSE(matches_output({"2pc, seed 11: FAILED", "At 8ms, atomicity", "..."}, actual));
}

TEST_CASE("the wall time of a sweep is omitted from its output") {
  CHECK(normalize_output("ok \n  speed    11 runs in 24ms, 452 a second\n") == Lines{"ok", "  speed    ..."});
}

TEST_CASE("a rewritten output has the actual figures and the same omissions") {
  const Lines shown{"seed 11: FAILED", "...", "  1. At 6ms, p1 loses ...", "...", "replay .../a.json in 3 steps"};
  const Lines actual{"seed 4: FAILED",
                     "Faults:",
                     "  1. At 19ms, p2 loses power for 1ms.",
                     "Events:",
                     "replay /tmp/a.json in 5 steps",
                     "Done"};
  const Lines rewritten = rewrite_output(shown, actual);
  CHECK(rewritten ==
        Lines{"seed 4: FAILED", "...", "  1. At 19ms, p2 loses ...", "...", "replay .../a.json in 5 steps", "Done"});
  CHECK(matches_output(rewritten, actual));
  CHECK(rewrite_output(rewritten, actual) == rewritten);
}

}  // namespace faultline::test
