// The history checkers: on long files, parsing included, and on the short histories of simulated runs.
// `bench_history --write DIRECTORY` saves the long files instead, for timing `faultline check` on them.
#include <functional>

#include <benchmark/benchmark.h>

#include <faultline/base/files.hpp>
#include <faultline/base/format.hpp>
#include <faultline/history/check.hpp>
#include <faultline/history/formats.hpp>

#include "support/histories.hpp"

namespace {

using namespace faultline;

struct Case {
  std::string name;
  std::function<history::History()> record;
  history::CheckOptions options;
  history::Verdict expected = history::Verdict::valid;
};

Case store_case(const std::string& name, test::StoreSetup setup, const std::string& model = "") {
  return {fmt::format("{}-{}", name, setup.transactions),
          [=] { return test::store_history(setup); },
          {.workload = setup.registers ? "rw-register" : "list-append", .model = model},
          setup.stale_read_at < 0 ? history::Verdict::valid : history::Verdict::invalid};
}

std::vector<Case> cases_of(int size) {
  return {store_case("lists", {.transactions = size}),
          store_case("lists-stale-read", {.transactions = size, .stale_read_at = size / 2}),
          store_case("lists-snapshots", {.transactions = size, .snapshots = true}, "snapshot-isolation"),
          store_case("registers", {.transactions = size, .registers = true}),
          {fmt::format("cas-register-{}", size),
           [=] { return test::register_history(size, 5, 100, 1); },
           {.workload = "cas-register"}}};
}

void time_checks(benchmark::State& state, const Case& timed, bool from_text) {
  const history::History recorded = timed.record();
  const std::string text = from_text ? history::to_edn(recorded) : "";
  while (state.KeepRunning()) {
    const auto result = from_text ? check(history::parse_history(text), timed.options) : check(recorded, timed.options);
    if (result.verdict != timed.expected) state.SkipWithError(result.report().c_str());
  }
  state.SetItemsProcessed(state.iterations() * std::ssize(recorded.operations()));
}

}  // namespace

int main(int argc, char** argv) {
  const bool writes = argc == 3 && std::string_view(argv[1]) == "--write";
  for (const int size : {500, 100'000, 1'000'000}) {
    const bool from_text = size > 500;
    for (const Case& timed : cases_of(size)) {
      if (writes && from_text) write_file(fmt::format("{}/{}.edn", argv[2], timed.name), to_edn(timed.record()));
      benchmark::RegisterBenchmark(((from_text ? "text/" : "memory/") + timed.name).c_str(), time_checks, timed,
                                   from_text)
          ->Unit(from_text ? benchmark::kMillisecond : benchmark::kMicrosecond);
    }
  }
  if (writes) return 0;
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
