// The claims of docs/shard-keys.md that are measured on the store.

#include <cmath>

#include <faultline/experiments/studies/experiment.hpp>

#include "support/test.hpp"

namespace faultline::studies {
namespace {

// Unoptimised builds get the smaller size, and the same tolerance.
int pick_size(int full_size, int debug_size) { return test::is_optimized_build ? full_size : debug_size; }

Results run_with_size(const char* experiment, const char* parameter, int size) {
  return run_experiment(experiment, {{parameter, std::to_string(size)}});
}

bool is_within(double percent, double measured, double claimed) {
  UNSCOPED_INFO(measured << " against " << claimed);
  return std::abs(measured - claimed) <= claimed * percent / 100;
}

// For the experiments that have one row for each statement.
struct Statements {
  double operator()(const char* column, const char* statement) const {
    return results.number(column, {{"statement", statement}});
  }
  Results results;
};

TEST_CASE("fan-out: a query on every shard is slow if any shard is") {
  const int queries = pick_size(4000, 100);
  const Results results = run_with_size("fan-out", "queries", queries);
  const auto check_slow = [&](const char* tier, const char* query, double claimed) {
    const double standard_error = std::sqrt(claimed * (100 - claimed) / queries);
    INFO(tier << ", " << query);
    CHECK(std::abs(results.number("slow_percent", {{"tier", tier}, {"query", query}}) - claimed) <= 4 * standard_error);
  };
  check_slow("n=10, p=99%", "scatter-gather", 9.6);
  check_slow("n=100, p=99%", "scatter-gather", 63.4);
  check_slow("n=100, p=99.9%", "scatter-gather", 9.5);
  check_slow("n=100, p=99%", "with the shard key", 1);
  check_slow("n=100, one degraded", "scatter-gather", 100);
  check_slow("n=100, one degraded", "with the shard key", 1);
}

TEST_CASE("hotspots: each fix spreads the load and shortens the tail") {
  const Results results = run_with_size("hotspots", "writes", pick_size(10'000, 500));
  for (const std::string cause : {"rising key", "skewed key", "celebrity row", "batch job", "rising index"}) {
    const auto get_value = [&](const char* state, const char* column) {
      return results.number(column, {{"cause", cause}, {"state", state}});
    };
    INFO(cause);
    CHECK(get_value("hot", "hottest_percent") >= (cause == "skewed key" ? 30 : 100));
    CHECK(get_value("fixed", "hottest_percent") < 22);
    CHECK(get_value("fixed", "most_per_s") > 1.4 * get_value("hot", "most_per_s"));
    CHECK(get_value("hot", "p99_ms") > 1.4 * get_value("fixed", "p99_ms"));
  }
}

TEST_CASE("indexes: the cost of writes, hops and the documented request counts") {
  const Statements get_value{run_with_size("indexes", "repeats", pick_size(50, 2))};
  CHECK(get_value("tablets", "no index") == 1);
  CHECK(get_value("tablets", "1 index") == 2);
  CHECK(get_value("tablets", "2 indexes") == 3);
  CHECK(is_within(15, get_value("time_ms", "1 index"), 3 * get_value("time_ms", "no index")));
  CHECK(get_value("cpu_ms", "1 index") > 2 * get_value("cpu_ms", "no index"));
  CHECK(get_value("cpu_ms", "2 indexes") > 1.1 * get_value("cpu_ms", "1 index"));
  CHECK(is_within(15, get_value("time_ms", "secondary index"), 2 * get_value("time_ms", "covering index")));
  CHECK(get_value("tablets", "1 local index") == 1);
  CHECK(get_value("tablets", "local index") == 6);
  for (const auto& [statement, reads, scanned] : {std::tuple("primary key", 1, 1),
                                                  {"unindexed filter", 1, 10'000},
                                                  {"secondary index", 2, 2},
                                                  {"covering index", 1, 1}}) {
    CHECK(get_value("rows", statement) == 1);
    CHECK(get_value("reads", statement) == reads);
    CHECK(get_value("scanned", statement) == scanned);
  }
  CHECK(get_value("reads", "nested loop") == 9);
  CHECK(get_value("reads", "batched loop") == 4);
}

TEST_CASE("joins: a nested loop pays a round trip for each row, and the alternatives do not") {
  const int rows = pick_size(10'000, 2000);
  const Statements get_value{run_with_size("joins", "rows", rows)};
  CHECK(is_within(5, get_value("time_ms", "nested loop"), rows));
  for (const char* other : {"batched", "hash join", "colocated, batched", "denormalized"}) {
    CHECK(get_value("rows", other) == get_value("rows", "nested loop"));
    CHECK(get_value("time_ms", other) < get_value("time_ms", "nested loop") / 100);
  }
  CHECK(get_value("reads", "batched") == 1 + std::ceil(rows / 1024.0));
  CHECK(get_value("reads", "hash join") == 2);
  CHECK(get_value("reads", "denormalized") == 1);
  CHECK(get_value("tablets", "colocated, batched") == 1);
  CHECK(get_value("shipped", "filter pushed down") < get_value("shipped", "filter at the gateway") / 50);
  CHECK(get_value("tablets", "unrelated keys") == 7);
  CHECK(get_value("tablets", "shared key prefix") == 2);
  CHECK(get_value("reads", "one query each") == 501);
  CHECK(get_value("reads", "one query for all") == 2);
  CHECK(get_value("rows", "one query for all") == 500);
}

TEST_CASE("banking: a hot query reaches one tablet of each table") {
  const int rows = pick_size(100'000, 5000);
  const Statements get_value{run_with_size("banking", "rows", rows)};
  for (const char* hot :
       {"balance", "customer and branch", "customer's accounts", "statement", "branch day, ids", "loan by number",
        "application and terms", "officer's queue", "applicant by tax id", "document checklist", "latest credit check",
        "approval trail", "today's payouts", "repayment plan"}) {
    INFO(hot);
    CHECK(get_value("rows", hot) > 0);
    CHECK(get_value("tablets", hot) == get_value("tables", hot));
  }
  for (const char* spread : {"branch day, amounts", "loans by status", "joint applicants"})
    CHECK(get_value("tablets", spread) > get_value("tables", spread));
  CHECK(get_value("tablets", "keyed by account and time") == 1);
  CHECK(get_value("scanned", "keyed by account and time") == 20);
  CHECK(get_value("rows", "keyed by txn") == 20);
  CHECK(get_value("tablets", "keyed by txn") == 12);
  CHECK(get_value("scanned", "keyed by txn") == rows);
}

double get_mean_write_ms(const Results& results, const char* setting, const char* kind) {
  return results.number("mean_ms", {{"setting", setting}, {"kind", kind}});
}

TEST_CASE("transaction-cost: a commit takes one Raft round or three, wherever they have to go") {
  const Results results = run_with_size("transaction-cost", "writes", pick_size(600, 120));
  const auto time = [&](const char* setting, const char* kind) { return get_mean_write_ms(results, setting, kind); };
  CHECK(is_within(15, time("regional replicas", "fast path"), 2));
  CHECK(is_within(15, time("regional replicas", "two tablets"), 5));
  CHECK(is_within(3, time("leaders in east", "fast path"), 60));
  CHECK(is_within(3, time("leaders in east", "two tablets"), 3 * 60));
  CHECK(is_within(3, time("leaders in europe", "fast path"), 80 + 80));
  CHECK(time("leaders everywhere", "fast path") > 1.5 * time("leaders in east", "fast path"));
  for (const char* kind : {"wait on conflict", "fail on conflict"}) {
    CHECK(results.number("retries_each", {{"setting", "1000 accounts"}, {"kind", kind}}) < 0.1);
    CHECK(results.number("retries_each", {{"setting", "10 accounts"}, {"kind", kind}}) > 0.7);
  }
}

TEST_CASE("transaction-cost reads round trips as people save them, and names what is wrong") {
  const test::TemporaryDirectory directory;
  const auto run_with = [&](const std::string& csv) {
    return run_experiment("transaction-cost", {{"writes", "6"}, {"round_trips", directory.write("trips.csv", csv)}});
  };
  const Results results = run_with(
      "\xEF\xBB\xBFPings\r\n\r\nTo;From;Round trip ms\r\nDelhi;Pune;19,5\r\npune;delhi;20,5\r\nOslo;Pune;120 "
      "ms\r\nOslo;Delhi;110\r\n");
  CHECK(is_within(5, get_mean_write_ms(results, "leaders in Pune", "fast path"), 20));

  const std::string header = "from,to,round_trip_ms\n";
  CHECK_THROWS_WITH(run_with(header + "a,b,1\na,c,1\n"), test::contains("no round trip between b and c"));
  CHECK_THROWS_WITH(run_with(header + "a,b,1\na,b,2\n"), test::contains(":3: a to b is given twice"));
  CHECK_THROWS_WITH(run_with(header + "a,b,far\n"), test::contains(":2: round_trip_ms"));
  CHECK_THROWS_WITH(run_with(header + "a,a,1\n"), test::contains("at least 2 regions"));
}

TEST_CASE("sequences: the duplicates, gaps and throughput of each id scheme") {
  const Results results = run_with_size("sequences", "vouchers", pick_size(2000, 160));
  const auto get_value = [&](const char* column, const char* scheme) {
    return results.number(column, {{"numbering", scheme}});
  };
  CHECK(get_value("duplicates", "4 shards' counters") > 0.6 * get_value("committed", "4 shards' counters"));
  for (const char* unique : {"Snowflake", "UUID", "sequence, cache 1", "sequence, cache 100", "gap-free, 1 branch"})
    CHECK(get_value("duplicates", unique) == 0);
  CHECK(get_value("gaps", "sequence, cache 100") > 0);
  CHECK(get_value("out_of_order", "sequence, cache 100") > 0);
  CHECK(get_value("per_second", "sequence, cache 100") > 5 * get_value("per_second", "sequence, cache 1"));
  CHECK(get_value("gaps", "gap-free, 1 branch") == 0);
  CHECK(get_value("out_of_order", "gap-free, 1 branch") == 0);
  CHECK(is_within(15, get_value("per_second", "gap-free, 8 branches"),
                  8 * get_value("per_second", "gap-free, 1 branch")));
}

TEST_CASE("bulk-load: what each measure gains over the naive load") {
  const int batches = pick_size(16, 2);
  const Results results = run_with_size("bulk-load", "batches", batches);
  const auto get_value = [&](const char* column, const char* method) {
    return results.number(column, {{"method", method}});
  };
  for (const auto& row : results.rows) CHECK(row[results.column("rows")] == Cell(batches * 24 * 128));
  CHECK(get_value("time_s", "pre-split") < get_value("time_s", "naive") / 1.4);
  CHECK(get_value("time_s", "streams") < get_value("time_s", "naive") / 2);
  CHECK(is_within(15, get_value("time_s", "hash order"), get_value("time_s", "naive")));
  CHECK(get_value("rpcs", "and hash order") < 0.65 * get_value("rpcs", "pre-split, streams"));
  CHECK(get_value("cpu_s", "index afterwards") < 0.9 * get_value("cpu_s", "naive"));
  CHECK(get_value("time_s", "index afterwards") > get_value("time_s", "naive"));
  CHECK(get_value("time_s", "all four") < get_value("time_s", "naive") / 3);
  CHECK(get_value("time_s", "16 streams") < get_value("time_s", "1 stream") / 8);
}

TEST_CASE("before-sharding: reads have cheaper options, and writes need cores") {
  const Results results = run_with_size("before-sharding", "operations", pick_size(16'000, 2400));
  const auto gain = [&](const char* load, const char* option) {
    return results.number("per_second", {{"load", load}, {"remedy", option}}) /
           results.number("per_second", {{"load", load}, {"remedy", "index"}});
  };
  CHECK(gain("read-heavy", "none") < 0.1);
  CHECK(gain("read-heavy", "2 read replicas") > 1.5);
  for (const char* option : {"cache", "bigger machine", "4 shards"}) CHECK(gain("read-heavy", option) > 2);
  CHECK(gain("write-heavy", "2 read replicas") < 1);
  CHECK(gain("write-heavy", "cache") < 1.1);
  for (const char* option : {"bigger machine", "4 shards"}) CHECK(gain("write-heavy", option) > 3);
}

}  // namespace
}  // namespace faultline::studies
