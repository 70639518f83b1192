// The forms in which Jepsen writes histories, and the workloads of its database test suites.
#include <faultline/base/error.hpp>
#include <faultline/history/check.hpp>
#include <faultline/history/formats.hpp>

#include "support/test.hpp"

namespace faultline::history {
namespace {

// An operation that completes before the next one is invoked. An empty `result` repeats `argument`.
struct LoggedOperation {
  std::string function;
  std::string argument;
  std::string result;
};
using Operations = std::vector<LoggedOperation>;

enum class KeyForm { none, field, pair };

std::string format_events(const Operations& operations, KeyForm form = KeyForm::none, int key = 0) {
  std::string text;
  for (const auto& [function, argument, result] : operations)
    for (const auto& [type, value] : {std::pair("invoke", argument), {"ok", result.empty() ? argument : result}})
      text += fmt::format("{{:process {}, :type :{}, :f :{}{}, :value {}}}\n", key, type, function,
                          form == KeyForm::field ? fmt::format(", :key {}", key) : "",
                          form == KeyForm::pair ? fmt::format("[{} {}]", key, value) : value);
  return text;
}

Result check_operations(const Operations& operations, const CheckOptions& options) {
  return check(parse_history(format_events(operations)), options);
}

// `operations` is valid, and so is any number of copies on different keys. `bad_operation` after it is invalid.
struct WorkloadExample {
  std::string workload;
  Operations operations;
  LoggedOperation bad_operation;
};

std::vector<WorkloadExample> get_workload_examples() {
  const Operations set{{"add", "1"}, {"add", "2"}, {"read", "nil", "#{1 2}"}};
  const Operations registers{{"txn", "[[:w :x 1]]"}, {"txn", "[[:r :x nil]]", "[[:r :x 1]]"}};
  const std::string read_both = "[[:r 1 nil] [:r 2 nil]]";
  return {
      {"list-append",
       {{"txn", "[[:append :x 1]]"}, {"txn", "[[:r :x nil]]", "[[:r :x [1]]]"}},
       {"txn", "[[:r :x nil]]", "[[:r :x []]]"}},
      {"rw-register", registers, {"txn", "[[:r :x nil]]"}},
      {"multi-register", registers, {"txn", "[[:r :x nil]]", "[[:r :x 0]]"}},
      {"cas-register", {{"read", "nil"}, {"write", "1"}, {"cas", "[1 2]"}, {"read", "nil", "2"}}, {"read", "nil", "1"}},
      {"kv", {{"append", "\"a\""}, {"get", "nil", "\"a\""}}, {"get", "nil", "\"\""}},
      {"mutex", {{"acquire", "nil"}, {"release", "nil"}, {"acquire", "nil"}}, {"acquire", "nil"}},
      {"bank",
       {{"read", "nil", "{0 5 1 5}"}, {"transfer", "{:from 0 :to 1 :amount 2}"}, {"read", "nil", "{0 3 1 7}"}},
       {"read", "nil", "{0 3 1 5}"}},
      {"set", set, {"read", "nil", "#{2}"}},
      {"set-full", set, {"read", "nil", "#{2}"}},
      {"counter", {{"add", "1"}, {"read", "nil", "1"}}, {"read", "nil", "2"}},
      {"long-fork",
       {{"write", "[[:w 1 1]]"}, {"read", read_both}, {"read", read_both, "[[:r 1 1] [:r 2 nil]]"}},
       {"read", read_both, "[[:r 1 nil] [:r 2 1]]"}},
      {"sequential",
       {{"write", "3"}, {"read", "3", R"([3 ["3_1" "3_0"]])"}, {"read", "4", R"([4 [nil "4_0"]])"}},
       {"read", "3", R"([3 ["3_1" nil]])"}},
      {"comments", {{"write", "1"}, {"write", "2"}, {"read", "nil", "#{1 2}"}}, {"read", "nil", "#{2}"}},
  };
}

TEST_CASE("every workload checks keys independently, given as a field or as jepsen.independent pairs") {
  REQUIRE(get_workload_examples().size() == get_workload_names().size());
  for (const auto& [workload, operations, bad_operation] : get_workload_examples()) {
    CAPTURE(workload);
    CHECK(check_operations(operations, {.workload = workload}).valid());
    for (const KeyForm form : {KeyForm::field, KeyForm::pair}) {
      const std::string events = format_events(operations, form, 7) + format_events(operations, form, 8);
      CHECK(check(parse_history(events), {.workload = workload}).valid());
      const History bad = parse_history(events + format_events({bad_operation}, form, 8));
      const Result result = check(bad, {.workload = workload});
      REQUIRE(result.verdict == Verdict::invalid);
      CHECK(std::ranges::contains(result.anomalies[0].operations, bad.operations().size() - 1));
    }
  }
}

TEST_CASE("no workload passes a history in which no operation succeeded") {
  const std::string outcome = GENERATE(":info", ":fail");
  for (const auto& [workload, operations, bad_operation] : get_workload_examples()) {
    CAPTURE(workload, outcome);
    for (const KeyForm form : {KeyForm::none, KeyForm::field, KeyForm::pair}) {
      std::string events = format_events(operations, form);
      for (size_t offset = 0; (offset = events.find(":ok")) != std::string::npos;) events.replace(offset, 3, outcome);
      const Result result = check(parse_history(events), {.workload = workload});
      CHECK(result.verdict == Verdict::unknown);
      CHECK(result.vacuous);
    }
  }
}

TEST_CASE("a history in which nothing could be compared is vacuous") {
  const std::string read_both = "[[:r 1 nil] [:r 2 nil]]";
  const auto [workload, operations] = GENERATE_COPY(table<std::string, Operations>({
      {"cas-register", {{"write", "1"}}},
      {"rw-register", {{"write", "[[:w :x 1]]"}}},
      {"mutex", {{"acquire", "nil"}}},
      {"bank", {{"read", "nil", "{0 5}"}}},
      {"bank", {{"transfer", "{:from 0 :to 1 :amount 2}"}, {"read", "nil", "{0 3 1 5}"}, {"read", "nil", "{0 3 1 5}"}}},
      {"bank", {{"read", "nil", "{}"}, {"read", "nil", "{}"}}},
      {"set", {{"read", "nil", "#{}"}}},
      {"set-full", {{"read", "nil", "#{}"}, {"add", "1"}}},
      {"comments", {{"write", "1"}, {"read", "nil", "#{}"}}},
      {"sequential", {{"write", "1"}, {"read", "1", "[1 [nil nil]]"}}},
      {"long-fork", {{"read", read_both, "[[:r 1 1] [:r 2 nil]]"}}},
      {"long-fork", {{"write", "[[:w 1 1]]"}, {"read", read_both}, {"read", read_both}}},
  }));
  CAPTURE(workload);
  const Result result = check_operations(operations, {.workload = workload});
  CHECK(result.verdict == Verdict::unknown);
  CHECK(result.vacuous);
}

TEST_CASE("keys without reads void the verdict if they are half of all keys, and in a set always") {
  const auto check_keys = [](const std::string& workload, const char* write, const char* result, int read_key_count) {
    std::string events = format_events({{write, "1"}}, KeyForm::pair, 9);
    for (int key = 1; key <= read_key_count; ++key)
      events += format_events({{write, "1"}, {"read", "nil", result}}, KeyForm::pair, key);
    return check(parse_history(events), {.workload = workload}).verdict;
  };
  CHECK(check_keys("counter", "add", "1", 1) == Verdict::unknown);
  CHECK(check_keys("counter", "add", "1", 2) == Verdict::valid);
  CHECK(check_keys("cas-register", "write", "1", 1) == Verdict::unknown);
  CHECK(check_keys("cas-register", "write", "1", 2) == Verdict::valid);
  CHECK(check_keys("cas-register", "write", "2", 1) == Verdict::invalid);
  CHECK(check_keys("set", "add", "#{1}", 2) == Verdict::unknown);
}

TEST_CASE("each key of a counter can have its own initial value") {
  const History history = parse_history(format_events({{"read", "nil", "5"}}, KeyForm::field, 1) +
                                        format_events({{"read", "nil", "0"}}, KeyForm::field, 2));
  CHECK(check(history, {.workload = "counter", .initial = parse_value("{1 5}")}).valid());
  CHECK(check(history, {.workload = "counter", .initial = 5}).has("counter-out-of-bounds"));
}

TEST_CASE("a keyed cas may be written as a triple") {
  const auto check_cas = [](const std::string& value) {
    return check_operations({{"write", "[:k 1]"}, {"cas", value}, {"read", "[:k nil]", "[:k 2]"}},
                            {.workload = "cas-register"});
  };
  CHECK(check_cas("[:k 1 2]").valid());
  CHECK(check_cas("[:k 3 2]").has("nonlinearizable"));
  CHECK_THROWS_WITH(check_cas("[:k 1 2 3]"), test::contains("[key [old new]]"));
}

TEST_CASE("a register or set can hold pairs as plain values") {
  CHECK(
      check_operations({{"write", "[1 5]"}, {"write", "[2 6]"}, {"read", "nil", "[1 5]"}}, {.workload = "cas-register"})
          .has("nonlinearizable"));
  CHECK(check_operations({{"add", "[1 5]"}, {"add", "[2 6]"}, {"read", "nil", "[[1 5] [2 6]]"}}, {.workload = "set"})
            .valid());
}

TEST_CASE("a completion that contradicts its invocation is rejected") {
  CHECK_THROWS_AS(parse_history("{:process 0 :type :invoke :f :get :key 1} {:process 0 :type :ok :f :get :key 2}"),
                  InputError);
  const auto [workload, operations] = GENERATE(table<std::string, Operations>({
      {"cas-register", {{"read", "[1 nil]", "[2 nil]"}}},
      {"cas-register", {{"read", "[1 nil]"}, {"write", "3"}}},
      {"cas-register", {{"write", "1", "2"}, {"read", "nil", "1"}}},
      {"sequential", {{"read", "1", "[2 [5 4]]"}}},
  }));
  CHECK_THROWS_AS(check_operations(operations, {.workload = workload}), InputError);
}

TEST_CASE("a key that only the completion has is used") {
  const History history = parse_history(R"({:process 0 :type :invoke :f :add :value 1}
                                           {:process 0 :type :ok :f :add :key :a :value 1}
                                           {:process 0 :type :invoke :f :read}
                                           {:process 0 :type :ok :f :read :key :b :value 1})");
  CHECK(check(history, {.workload = "counter"}).has("counter-out-of-bounds"));
}

TEST_CASE("a bank can allow negative balances, and still checks its total") {
  CheckOptions options{.workload = "bank", .initial = 10, .allow_negative_balances = true};
  CHECK(check_operations({{"read", "nil", "{0 -1 1 11}"}}, options).valid());
  CHECK(check_operations({{"read", "nil", "{0 -1 1 10}"}}, options).has("wrong-total"));
  options.workload = "counter";
  CHECK_THROWS_AS(get_model_name(options), InputError);
}

TEST_CASE("set-full detects lost and duplicate elements, and stale reads if it is linearizable") {
  const Operations stale{{"add", "1"}, {"read", "nil", "[]"}, {"read", "nil", "[1]"}};
  CHECK(check_operations(stale, {.workload = "set-full"}).valid());
  CHECK(check_operations(stale, {.workload = "set-full", .model = "linearizable"}).has("stale-read"));
  CHECK(check_operations({{"add", "1"}, {"read", "nil", "[1 1]"}}, {.workload = "set-full"}).has("duplicate-elements"));

  // The add timed out, so only the first read proves that the element existed.
  const History observed = parse_history(
      "1 :invoke :add 5\n0 :invoke :read nil\n0 :ok :read #{5}\n"
      "0 :invoke :read nil\n0 :ok :read #{}");
  CHECK(check(observed, {.workload = "set-full"}).has("lost-element"));
  const History concurrent = parse_history(
      "1 :invoke :add 5\n0 :invoke :read nil\n1 :ok :add 5\n0 :ok :read #{}\n"
      "0 :invoke :read nil\n0 :ok :read #{5}");
  CHECK(check(concurrent, {.workload = "set-full", .model = "linearizable"}).valid());
}

TEST_CASE("comments requires the writes that precede a visible write, and those that were once visible") {
  const CheckOptions options{.workload = "comments"};
  CHECK(check_operations({{"write", "1"}, {"write", "2"}, {"read", "nil", "#{2}"}}, options).has("causal-reverse"));
  CHECK(check_operations({{"write", "1"}, {"write", "2"}, {"read", "nil", "#{1}"}}, options).valid());
  CHECK(
      check_operations({{"write", "1"}, {"read", "nil", "#{1}"}, {"read", "nil", "#{}"}}, options).has("lost-element"));
  const History concurrent = parse_history(
      "0 :invoke :write 1\n1 :invoke :write 2\n0 :ok :write 1\n1 :ok :write 2\n"
      "0 :invoke :read nil\n0 :ok :read #{2}");
  CHECK(check(concurrent, options).valid());
}

TEST_CASE("Elle's models are checked under their own names, or rejected") {
  const History stale_read = parse_history(
      "0 :invoke :txn [[:append :x 1]]\n0 :ok :txn [[:append :x 1]]\n"
      "1 :invoke :txn [[:r :x nil]]\n1 :ok :txn [[:r :x []]]");
  const auto check_model = [&](const char* model) {
    return check(stale_read, {.workload = "list-append", .model = model});
  };
  CHECK(check_model("strong-session-serializable").valid());
  CHECK(check_model("strong-serializable").has("G-single-realtime"));
  CHECK(check_model(":strong-snapshot-isolation").has("G-single-realtime"));
  for (const char* model : {"cursor-stability", "strong-read-committed", "PL-2.99"})
    CHECK_THROWS_WITH(check_model(model), test::contains("cannot check") && !test::contains("did you mean"));
}

TEST_CASE("only the event lines of a whole jepsen.log are parsed") {
  const std::string first_line =
      GENERATE("2031-01-02 03:04:05,006{GMT}\tINFO\t[jepsen test runner] jepsen.core:", "[main] INFO jepsen.core -");
  const std::string log = first_line + R"( Running test:
{:time-limit 60
 :argv
 (
 :generator ({:type :invoke, :f :read, :value nil}
             {:type :invoke,
              :f :write}
             {:f #{:nemesis}
             ...)}

INFO [2031-01-02 03:04:06,000] jepsen worker 0 - jepsen.util 0	:invoke	:write	4
INFO [2031-01-02 03:04:06,001] jepsen nemesis - jepsen.util :nemesis	:info	:kill	{"n1" #<Atom@1: ...>}
WARN [2031-01-02 03:04:06,002] jepsen worker 0 - jepsen.db: :fail :connect
java.net.ConnectException: Connection refused
	at demo.client.open(client.clj:12)
INFO [2031-01-02 03:04:06,003] jepsen worker 0 - jepsen.util 0	:info	:write	4	indeterminate: (timeout
INFO	[jepsen worker 1] jepsen.util: [ 1200 ] 1	:invoke	:read	nil
INFO	[jepsen worker 1] jepsen.util: [ 1300 ] 1	:ok	:read	4
INFO [2031-01-02 03:04:07,000] jepsen test runner - jepsen.core {:linear
 {:pending
  [{:process 0, :type :invoke, :f :write, :value 4}
   {:process 1, :type :invoke, :f :read, :value 4}]}}

1 successes
0 failures
)";
  const History history = parse_history(log);
  CHECK(history.event_count() == 4);
  CHECK(check(history, {.workload = "cas-register"}).valid());
  CHECK_THROWS_WITH(parse_history(log + log), test::contains("a second test"));
  CHECK_THROWS_WITH(parse_history(log + "1 :ok :read [1 2 ...]"), test::contains("truncated"));
}

}  // namespace
}  // namespace faultline::history
