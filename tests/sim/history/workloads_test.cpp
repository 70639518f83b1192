#include <faultline/base/error.hpp>
#include <faultline/history/check.hpp>
#include <faultline/history/formats.hpp>
#include <faultline/history/sequential_model.hpp>

#include "support/histories.hpp"
#include "support/test.hpp"

namespace faultline::history {
namespace {

// Each call is acknowledged before the next begins.
History make_sequential_history(const std::vector<std::pair<Call, Value>>& calls, History history = {}) {
  for (const auto& [call, result] : calls) history.ok(history.invoke(0, call), result);
  return history;
}

History make_history_with_pending_call(const Call& call) {
  History history;
  history.invoke(1, call);
  return history;
}

TEST_CASE("an operation that cannot be linearized is reported with the states that were possible") {
  const History history = make_sequential_history({{call::write(1), {}}, {call::read(), 3}, {call::read(), 4}},
                                                  make_history_with_pending_call(call::write(2)));
  const Anomaly anomaly = check(history, {.workload = "cas-register"}).anomalies.at(0);
  CHECK(anomaly.operations.at(0) == 2);
  CHECK(anomaly.states == std::vector<std::string>{"1", "2"});
  CHECK_THAT(anomaly.explanation, test::contains("operation 4 (process 0, ok, read 3)"));
}

TEST_CASE("nil is read only from a register that was never written") {
  const CheckOptions options{.workload = "cas-register", .initial = 0};
  CHECK(check(make_sequential_history({{call::read(), {}}, {call::cas(0, 1), {}}}), options).valid());
  CHECK(check(make_sequential_history({{call::write(0), {}}, {call::read(), {}}}), options).has("nonlinearizable"));
}

TEST_CASE("registers that Jepsen ran independently are split by key") {
  const std::string writes = "0 :invoke :write [1 5]\n0 :ok :write [1 5]\n0 :invoke :write [2 6]\n0 :ok :write [2 6]\n";
  CHECK(check(parse_history(writes +
                            "0 :invoke :read [1 nil]\n0 :ok :read [1 5]\n0 :invoke :read [2 nil]\n0 :ok :read [2 6]"),
              {.workload = "cas-register"})
            .valid());
  CHECK(check(parse_history(writes + "0 :invoke :read [1 nil]\n0 :ok :read [1 6]"), {.workload = "cas-register"})
            .verdict == Verdict::invalid);
}

TEST_CASE("without invocations, process order still holds") {
  CHECK(check(parse_history("0 :ok :write 1\n1 :ok :read nil"), {.workload = "cas-register"}).valid());
  CHECK(!check(parse_history("0 :ok :write 1\n0 :ok :read nil"), {.workload = "cas-register"}).valid());
  CHECK(check(parse_history("1 :ok :read 1\n0 :ok :add 1"), {.workload = "counter"}).valid());
  CHECK(!check(parse_history("0 :ok :add 1\n0 :ok :read 0"), {.workload = "counter"}).valid());
  CHECK(!check(parse_history("0 :ok :add 1\n0 :ok :read #{}"), {.workload = "set"}).valid());
}

TEST_CASE("a long history of a correct register passes") {
  CHECK(check(test::register_history(test::scale_run_count(50'000), 8, 50, 1), {.workload = "cas-register"}).valid());
}

TEST_CASE("a violation is found after many unknown outcomes") {
  const History history = make_sequential_history({{call::read(), 9}}, test::register_history(1000, 5, 10, 1));
  const Result result = check(history, {.workload = "cas-register", .limits = {.steps = 20'000'000}});
  CHECK(result.anomalies.at(0).operations.at(0) == 1000);
}

TEST_CASE("a search that reaches a limit has no verdict") {
  History history;
  for (int process = 0; process < 30; ++process) history.invoke(process, call::write(process));
  const OpId read = history.invoke(30, call::read());
  for (OpId id = 0; id < read; ++id) history.ok(id);
  history.ok(read, 99);
  const auto [limits, word] =
      GENERATE(std::pair(Limits{.steps = 1000}, "steps"), std::pair(Limits{.bytes = 10'000}, "memory"),
               std::pair(Limits{.time = -1ns}, "time"));
  const Result result = check(history, {.workload = "cas-register", .limits = limits});
  CHECK(result.verdict == Verdict::unknown);
  CHECK_THAT(result.limit, test::contains(word));
}

TEST_CASE("a user's model describes its own states") {
  const auto queue = [](std::vector<int64_t>& items, const ModelOperation& operation) {
    if (operation.function == "push") items.push_back(operation.argument.integer);
    if (operation.function == "push") return true;
    if (items.empty() || (operation.result_known && items.front() != operation.result.integer)) return false;
    items.erase(items.begin());
    return true;
  };
  const auto after_pop = [&](int popped) {
    return check_linearizable(make_sequential_history({{{"push", 1}, {}}, {{"push", 2}, {}}, {{"pop"}, popped}}),
                              std::vector<int64_t>{}, queue);
  };
  CHECK(after_pop(1).valid());
  CHECK(after_pop(2).anomalies.at(0).states == std::vector<std::string>{"[1, 2]"});
}

TEST_CASE("a bank keeps its total and has no negative balance") {
  const auto check_read = [](const char* balances, std::optional<Value> total = {}) {
    return check(make_sequential_history({{call::read(), parse_value("{0 7 1 3}")},
                                          {call::transfer(0, 1, 2), {}},
                                          {call::read(), parse_value(balances)}}),
                 {.workload = "bank", .initial = total});
  };
  CHECK(check_read("{0 5 1 5}").valid());
  CHECK(check_read("{0 5 1 5}", 11).has("wrong-total"));
  CHECK(check_read("{0 5 1 3}").has("wrong-total"));
  CHECK(check_read("{0 -1 1 11}").has("negative-balance"));
  CHECK(check_read("{0 nil 1 10}").has("nil-balance"));
  CHECK(check(make_sequential_history({{call::transfer(0, 1, 2), {}}}), {.workload = "bank"}).verdict ==
        Verdict::unknown);
}

TEST_CASE("a set holds what was acknowledged and nothing that was never added") {
  const auto check_read = [](std::vector<int> seen) {
    History history = make_history_with_pending_call(call::add(2));
    history.fail(history.invoke(2, call::add(3)));
    return check(make_sequential_history({{call::add(1), {}}, {call::read(), seen}, {call::add(4), {}}}, history),
                 {.workload = "set"});
  };
  CHECK(check_read({1}).valid());
  CHECK(check_read({2, 1}).valid());
  CHECK(check_read({2}).has("lost-element"));
  for (const int extra : {3, 4, 5}) CHECK(check_read({1, extra}).has("unexpected-element"));
}

TEST_CASE("a counter lies between what was acknowledged and what was attempted") {
  for (int seen = 0; seen < 12; ++seen) {
    History history = make_history_with_pending_call(call::add(3));
    history.invoke(2, call::add(-2));
    history.fail(history.invoke(3, call::add(100)));
    CHECK(check(make_sequential_history({{call::add(5), {}}, {call::read(), seen}}, history), {.workload = "counter"})
              .valid() == (seen >= 3 && seen <= 8));
  }
  CHECK(check(make_sequential_history({{call::add(5), {}}}), {.workload = "counter"}).vacuous);
}

TEST_CASE("two reads that disagree on the order of writes are a long fork") {
  const auto check_read = [](const char* second) {
    const Call read = call::txn({step::read(1), step::read(2)});
    return check(make_sequential_history({{read, parse_value("[[:r 1 1] [:r 2 nil]]")}, {read, parse_value(second)}}),
                 {.workload = "long-fork"});
  };
  CHECK(check_read("[[:r 1 1] [:r 2 1]]").valid());
  CHECK(check_read("[[:r 1 nil] [:r 2 1]]").has("long-fork"));
}

TEST_CASE("no workload passes an empty history or one of another kind") {
  for (const std::string& workload : get_workload_names()) {
    CAPTURE(workload);
    CHECK(check({}, {.workload = workload}).verdict == Verdict::unknown);
    CHECK_THROWS_WITH(check(make_sequential_history({{{"dequeue", 1}, {}}}), {.workload = workload}),
                      test::contains("does not fit"));
  }
  CHECK_THROWS_AS(check(test::store_history({}), {.workload = "rw-register"}), InputError);
  CHECK_THROWS_AS(check(test::store_history({.registers = true}), {.workload = "list-append"}), InputError);
  CHECK_THROWS_AS(check(test::store_history({}), {.workload = "kv", .model = "serializable"}), InputError);
}

TEST_CASE("a history without reads is vacuous") {
  CHECK(check(make_sequential_history({{call::write(1), {}}}), {.workload = "cas-register"}).vacuous);
  CHECK(
      !check(make_sequential_history({{call::write(1), {}}, {call::read(), 1}}), {.workload = "cas-register"}).vacuous);
  const std::string appended = "0 :invoke :txn [[:append :x 2]]\n0 :ok :txn [[:append :x 2]]\n";
  CHECK(check(parse_history(appended), {.workload = "list-append"}).vacuous);
  CHECK(!check(parse_history(appended + "0 :ok :txn [[:r :x [2]]]"), {.workload = "list-append"}).vacuous);
  CHECK(check(parse_history("0 :ok :read #{}\n0 :ok :add 1"), {.workload = "set"}).verdict == Verdict::unknown);
}

TEST_CASE("a completion cannot drop or change the writes of its invocation") {
  const std::string completion = GENERATE("[]", "[[:append :x 3]]", "[[:append :y 2]]");
  const History history = parse_history("0 :invoke :txn [[:append :x 2]]\n0 :ok :txn " + completion);
  CHECK_THROWS_WITH(check(history, {.workload = "list-append"}), test::contains("the writes of its invocation"));
  const std::string reordered = "0 :invoke :txn [[:w :x 1] [:w :y 2]]\n0 :ok :txn [[:w :y 2] [:w :x 1]]";
  CHECK(check(parse_history(reordered + "\n0 :ok :txn [[:r :x 1]]"), {.workload = "rw-register"}).valid());
}

TEST_CASE("many registers and many unknown outcomes need little memory") {
  constexpr int count = 5000;
  History registers, timeouts;
  for (int i = 1; i <= count; ++i) {
    registers.ok(registers.invoke(0, call::txn({step::write(i, i)})));
    timeouts.invoke(i, call::write(i));
    timeouts.ok(timeouts.invoke(0, call::read()), i);
  }
  registers.ok(registers.invoke(0, call::txn({step::read(1)})), std::vector{step::read(1, 1)});
  CHECK(check(registers, {.workload = "multi-register", .limits = {.bytes = 8 << 20}}).valid());
  CHECK(check(timeouts, {.workload = "cas-register", .limits = {.bytes = 2 << 20}}).valid());
}

}  // namespace
}  // namespace faultline::history
