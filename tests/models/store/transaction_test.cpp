#include <faultline/models/store/server/admin.hpp>

#include "support/stores.hpp"
#include "support/test.hpp"

namespace faultline::store {
namespace {

using test::range_table;

// Rows 1 to 9, in tablets that start at 4 and 7.
ClusterPlan make_nine_row_plan(Conflicts conflicts = Conflicts::wait) {
  return {.options = {.conflicts = conflicts, .page_row_count = 2},
          .tables = {{range_table, placement::presplit_at(range_table.spec(), {{4}, {7}}),
                      test::make_numbered_rows(range_table, 1, 9)}}};
}

RowOperation put(int64_t id, int64_t value) { return {range_table.key({id}), Verb::put, Row::of(value)}; }

std::vector<int64_t> get_numbers(const std::optional<Rows>& rows) {
  std::vector<int64_t> numbers;
  for (const KeyedRow& row : rows.value()) numbers.push_back(row.row.number());
  return numbers;
}

int64_t latest(Server& gateway, int64_t id) {
  return get_numbers(Transaction(gateway, Isolation::snapshot).read({range_table.key({id})})).at(0);
}

template <class Work>
RunResult run_on_gateway(const ClusterPlan& plan, Work work) {
  return test::run_on_store(plan, [&](Server& gateway, World& /*world*/, Cluster& /*cluster*/) { work(gateway); });
}

}  // namespace

TEST_CASE("a transaction sees its own writes, and others see them only after it commits") {
  const Isolation isolation = GENERATE(Isolation::read_committed, Isolation::snapshot, Isolation::serializable);
  run_on_gateway(make_nine_row_plan(), [&](Server& gateway) {
    Transaction writer(gateway, isolation);
    CHECK(writer.write(
        {put(1, 11), {range_table.key({5}), Verb::erase}, {range_table.key({12}), Verb::insert, Row::of(120)}}));
    CHECK(writer.write({{range_table.key({1}), Verb::add, Row::of(4)}}));
    const std::vector<int64_t> after{15, 20, 30, 40, 60, 70, 80, 90, 120};
    CHECK(get_numbers(writer.scan(range_table.all())) == after);
    Transaction before(gateway, Isolation::snapshot);
    CHECK(get_numbers(before.scan(range_table.all(), 5)) == std::vector<int64_t>{10, 20, 30, 40, 50});
    gateway.node.sleep(600ms);  // Until the commit is beyond the uncertainty of `before`, but not of `uncertain`.
    Transaction uncertain(gateway, Isolation::snapshot);
    uncertain.read({range_table.key({4})});
    CHECK(writer.commit());
    CHECK_FALSE(uncertain.read({range_table.key({5})}));
    CHECK(uncertain.failure() == Failure::conflict);
    CHECK(get_numbers(Transaction(gateway, Isolation::snapshot).scan(range_table.all())) == after);
    CHECK(get_numbers(before.read({range_table.key({5})})) == std::vector<int64_t>{50});
  });
}

TEST_CASE("a single-row write is one log entry, and an insert rejects a duplicate key") {
  const RunResult result = run_on_gateway(make_nine_row_plan(), [](Server& gateway) {
    CHECK(Transaction::write_single_row(gateway, {range_table.key({2}), Verb::add, Row::of(5)}) == Failure::none);
    CHECK(Transaction::write_single_row(gateway, {range_table.key({2}), Verb::insert, Row::of(0)}) ==
          Failure::duplicate_key);
    CHECK(latest(gateway, 2) == 25);
    Transaction misused(gateway, Isolation::snapshot);
    CHECK_THROWS_AS(misused.write({put(1, 1), put(1, 2)}), std::invalid_argument);
    CHECK_THROWS_AS(misused.read({test::hash_table.key({1})}), std::out_of_range);
  });
  CHECK(result.metrics["write_requests"] == 2);
  CHECK(result.metrics["committed"] + result.metrics["aborted"] == 0);
}

TEST_CASE("a serializable scan prevents phantoms, and the higher priority wins") {
  run_on_gateway(make_nine_row_plan(Conflicts::fail), [](Server& gateway) {
    Transaction scanner(gateway, Isolation::serializable, {.priority = 5});
    scanner.scan({range_table.key({8}), range_table.key({20})});
    Transaction outside(gateway, Isolation::serializable, {.priority = 1});
    CHECK((outside.write({put(20, 1)}) && outside.commit()));
    Transaction equal(gateway, Isolation::serializable, {.priority = 5});
    CHECK_FALSE(equal.write({put(15, 1)}));
    CHECK(equal.failure() == Failure::conflict);
    Transaction higher(gateway, Isolation::serializable, {.priority = 6});
    CHECK((higher.write({put(15, 1)}) && higher.commit()));
    CHECK_FALSE(scanner.commit());
  });
}

TEST_CASE("a deadlock aborts the younger transaction, within a few round trips") {
  run_on_gateway(make_nine_row_plan(), [](Server& gateway) {
    Transaction older(gateway, Isolation::snapshot);
    Transaction younger(gateway, Isolation::snapshot);
    CHECK((older.write({put(1, 1)}) && younger.write({put(9, 2)})));
    const Duration start = gateway.node.now();
    auto conflicting_write = gateway.node.spawn([&] { CHECK_FALSE(younger.write({put(1, 2)})); });
    CHECK((older.write({put(9, 1)}) && older.commit()));
    CHECK(gateway.node.now() - start < 100ms);
    CHECK(younger.failure() == Failure::conflict);
  });
}

TEST_CASE("heartbeats keep a long transaction alive, and an abandoned one expires") {
  run_on_gateway(make_nine_row_plan(), [](Server& gateway) {
    Transaction slow(gateway, Isolation::snapshot);
    CHECK(slow.write({put(1, 1)}));
    CHECK(Transaction(gateway, Isolation::snapshot).write({put(9, 2)}));
    const Duration start = gateway.node.now();
    CHECK(Transaction::write_single_row(gateway, {range_table.key({9}), Verb::add, Row::of(1)}) == Failure::none);
    CHECK(gateway.node.now() - start > 14900ms);
    CHECK(gateway.node.now() - start < 16s);
    gateway.node.sleep(30s);
    CHECK(slow.commit());
    CHECK(latest(gateway, 1) == 1);
    CHECK(latest(gateway, 9) == 91);
  });
}

TEST_CASE("a snapshot older than the retention fails instead of reading collected versions") {
  ClusterPlan plan = make_nine_row_plan();
  plan.options.storage = {.memtable_version_limit = 1, .flush_interval_entries = 1, .retention = 2s};
  run_on_gateway(plan, [](Server& gateway) {
    Transaction reader(gateway, Isolation::snapshot);
    reader.read({range_table.key({1})});
    for (int second = 1; second <= 5; ++second) {
      Transaction::write_single_row(gateway, put(1, second));
      const auto rows = reader.read({range_table.key({1})});
      CHECK(rows.has_value() == (second <= 2));
      if (rows) CHECK(get_numbers(rows) == std::vector<int64_t>{10});
      gateway.node.sleep(1100ms);
    }
  });
}

TEST_CASE("an open transaction and its waiter continue across a split, which copies nothing") {
  const RunResult result =
      test::run_on_store(make_nine_row_plan(), [](Server& gateway, World& /*world*/, Cluster& cluster) {
        Transaction open(gateway, Isolation::snapshot);
        CHECK(open.write({put(1, 1), put(3, 3)}));
        auto waiter = gateway.node.spawn(
            [&] { Transaction::write_single_row(gateway, {range_table.key({3}), Verb::add, Row::of(100)}); });
        const TabletId parent = gateway.router.map().find_tablet(range_table.key({1}));
        CHECK(split_tablet(gateway, parent, 5s));
        gateway.node.sleep(5s);
        CHECK(cluster.inspector().map().get_tablets_in_key_order().size() == 4);
        CHECK(open.commit());
        gateway.node.sleep(1s);
        CHECK(latest(gateway, 1) == 1);
        CHECK(latest(gateway, 3) == 103);
      });
  CHECK(result.metrics["snapshot_bytes"] == 0);
  CHECK(result.probes["an apply follows a split"] > 0);
}

TEST_CASE("an invalid ClusterPlan is rejected with the name of its field") {
  const auto configure_invalid = [](const ClusterPlan& plan) {
    return run_on_gateway(plan, [](Server& /*gateway*/) {});
  };
  CHECK_THROWS_WITH(configure_invalid({.nodes = 2}), test::contains("replicas (3)"));
  CHECK_THROWS_WITH(configure_invalid({.zones = 6}), test::contains("zones (6)"));
  CHECK_THROWS_WITH(configure_invalid({.tables = {{range_table, {{}}}, {range_table, {{}}}}}),
                    test::contains("two tables"));
  CHECK_THROWS_WITH(
      configure_invalid({.tables = {{range_table, {{}}, test::make_numbered_rows(test::hash_table, 1, 1)}}}),
      test::contains("in no tablet"));
}

}  // namespace faultline::store
