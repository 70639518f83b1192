#include <faultline/base/format.hpp>
#include <faultline/base/hash.hpp>
#include <faultline/experiments/keys/advice.hpp>

#include "support/program.hpp"

namespace faultline::keys {
namespace {

// Ids and times rise, accounts are random, and the head office has 40% of the rows.
std::string ledger_row(int id) {
  SplitMix64 random(mix64(id));
  const uint64_t account = random.below(3000);
  const uint64_t branch = random.below(10) < 4 ? 0 : 1 + random.below(40);
  return fmt::format("{},ACC{:05},BR{},2024-01-01 {:02}:{:02}:{:02}\n", id, account, branch, id / 3600, id / 60 % 60,
                     id % 60);
}

constexpr const char* ledger_header = "txn_id,account_no,branch,txn_ts\n";

std::string ledger(int rows) {
  std::string text = ledger_header;
  for (int id = 0; id < rows; ++id) text += ledger_row(id);
  return text;
}

Advice advise_on(std::string_view text, AdviceRequest request = {}) {
  const test::TemporaryDirectory directory;
  request.path = directory.write("table.csv", text);
  return advise_shard_key(request);
}

RankedKey key_of(const Advice& advice, std::string_view spec) {
  const auto found = std::ranges::find(advice.keys, placement::parse_key_spec(spec), &RankedKey::spec);
  REQUIRE(found != advice.keys.end());
  return *found;
}

TEST_CASE("keys finds the rising and the skewed key") {
  const Advice advice = advise_on(ledger(9000));
  CHECK(advice.keys.size() == 8);
  CHECK(to_string(advice.keys[0].spec) == "txn_id HASH");
  const KeyMetrics hashed = advice.keys[0].metrics;
  CHECK(hashed.balance < 1.1);
  CHECK(hashed.hot_share < 0.17);
  CHECK(std::abs(hashed.moved - 1.0 / 9) < 0.015);

  const auto rising = key_of(advice, "txn_ts ASC");
  CHECK(rising.metrics.balance == 1);
  CHECK(rising.metrics.hot_share == 1);
  CHECK(std::abs(rising.metrics.moved - 1.0 / 9) < 0.001);
  CHECK_THAT(rising.reason, test::contains("txn_ts rises with time"));

  const auto skewed = key_of(advice, "branch HASH");
  CHECK(skewed.metrics.balance > 3);
  CHECK_THAT(skewed.reason, test::contains("one value holds"));
}

TEST_CASE("even a few rows expose a rising key and a dominant value") {
  const Advice advice = advise_on("id,kind\n1,a\n2,a\n3,a\n4,a\n5,a\n6,b\n7,c\n8,a\n", {.shards = 3});
  CHECK(key_of(advice, "id HASH").cost == 1);
  CHECK(key_of(advice, "id ASC").cost == 3);
  CHECK(key_of(advice, "kind HASH").cost == 2.25);
}

TEST_CASE("a hashed day is even over months but hot at any moment") {
  std::string text = "day,id\n";
  for (int id = 0; id < 19'200; ++id) text += fmt::format("{},{}\n", id / 64, id);
  const auto day = key_of(advise_on(text, {.keys = {"day HASH"}, .shards = 4}), "day HASH");
  CHECK(day.metrics.balance < 1.3);
  CHECK(day.metrics.hot_share < 0.5);
  CHECK(day.metrics.burst_share == 1);
  CHECK_THAT(day.reason, test::contains("one shard takes 100.0% at a time"));
}

TEST_CASE("an identifier ranks above an amount that spreads as well") {
  std::string text = "amount,id\n";
  for (int id = 0; id < 500; ++id) text += fmt::format("{}.5,{}\n", id * 37 % 500, id);
  CHECK(to_string(advise_on(text).keys[0].spec) == "id HASH");
}

TEST_CASE("queries decide among even keys") {
  const std::string text = ledger(4000);
  CHECK(to_string(advise_on(text, {.queries = {"account_no, txn_ts range"}}).keys[0].spec) ==
        "account_no HASH, txn_ts ASC");

  const Advice advice = advise_on(
      text, {.keys = {"ACCOUNT_NO HASH, txn_ts DESC", "(account_no, branch) HASH", "txn_ts DESC", "branch ASC, txn_id"},
             .queries = {"account_no", "txn_ts > ?", "branch"}});
  using Touched = std::vector<double>;
  CHECK(key_of(advice, "account_no HASH, txn_ts DESC").metrics.shards_touched == Touched{1, 8, 8});
  CHECK(key_of(advice, "(account_no, branch) HASH").metrics.shards_touched == Touched{8, 8, 8});
  // A hundredth of the rows crosses one of seven cuts 7% of the time.
  CHECK(std::abs(key_of(advice, "txn_ts DESC").metrics.shards_touched[1] - 1.07) < 0.005);
  CHECK(key_of(advice, "txn_ts DESC").metrics.hot_share == 1);
  // The head office spans four shards, and most other branches one.
  CHECK(std::abs(key_of(advice, "branch ASC, txn_id").metrics.shards_touched[2] - 2.3) < 0.15);
}

TEST_CASE("queries read as lists and as conditions") {
  const std::vector<std::string> columns{"id", "Speed in knots", "day"};
  for (const char* text : {"id, speed_in_knots RANGE", "WHERE Speed in knots BETWEEN 1 AND 2 and ID = 'x and y'",
                           "id=, \"Speed in knots\">=5"}) {
    INFO(text);
    const Query query = parse_query(text, columns);
    CHECK(query.fixed == std::vector<std::string>{"id"});
    CHECK(query.ranged == std::vector<std::string>{"Speed in knots"});
  }
  CHECK_THROWS_WITH(parse_query("dya = 1", columns), test::contains("did you mean 'day'"));
  CHECK_THROWS_WITH(parse_query("id = 1 OR day = 2", columns), test::contains("its own --query"));
  CHECK_THROWS_WITH(parse_query("id,", columns), test::contains("lacks a column name"));
}

TEST_CASE("the option --time restores the order of a shuffled export") {
  std::string text = ledger_header;
  for (int row = 0; row < 2000; ++row) text += ledger_row(row * 739 % 2000);
  CHECK_THAT(advise_on(text).notes.at(0), test::contains("No date column rises"));
  const Advice advice = advise_on(text, {.time_column = "txn_ts"});
  CHECK(advice.columns[0].trend == Trend::rises);
  CHECK(key_of(advice, "txn_id ASC").metrics.hot_share == 1);
}

TEST_CASE("past its memory limits keys samples, and says so") {
  const std::string text = ledger(40'000);
  const Advice sampled = advise_on(text, {.limits = {.sample_rows = 2000}});
  CHECK(sampled.sampled_rows <= 2000);
  CHECK(sampled.columns[0].counts.distinct == 40'000);
  CHECK(sampled.columns[1].counts.distinct == 3000);
  CHECK_FALSE(sampled.columns[0].counts.is_estimate);
  CHECK(key_of(sampled, "txn_id ASC").metrics.hot_share == 1);
  CHECK_THAT(sampled.notes.at(1), test::contains("Estimates"));

  const Advice thinned = advise_on(text, {.limits = {.fingerprints = 20'000, .sample_rows = 2000}});
  CHECK(thinned.columns[0].counts.is_estimate);
  CHECK(thinned.columns[0].counts.distinct > 38'000);
  CHECK(thinned.columns[2].counts.top_count == sampled.columns[2].counts.top_count);
}

TEST_CASE("a value that turns common late is still the top one") {
  const bool thin = GENERATE(false, true);
  ValueCounter counter;
  std::vector<std::string> sample;
  for (int row = 0; row < 10'000; ++row) {
    const std::string value = row < 7000 ? std::to_string(row) : "late";
    counter.add(value);
    if (row % 10 == 0) sample.push_back(value);
    if (thin && row > 2000 && row % 1500 == 0) counter.halve_partitions();
  }
  const ValueCounts counts = counter.finish(sample);
  CHECK(counts.top_value == "late");
  CHECK(counts.top_count == 3000);
  CHECK(std::abs(static_cast<double>(counts.distinct) - 7001) <= (thin ? 1400 : 0));
}

TEST_CASE("keys leaves out totals, units and repeated headers, and needs a header") {
  CHECK(advise_on("name,n\na,1\nname,n\nb,2\nTotal,3\n").rows == 2);
  CHECK(advise_on("name,n\na,0\nTotal,1\nb,2\nTotal,3\n").rows == 4);
  CHECK(advise_on("name,n\n,kg\na,1\n").rows == 1);
  CHECK(advise_on("name,n\nb,unknown\na,1\n").rows == 2);
  CHECK(advise_on("id,id\n1,2\n").columns[1].name == "id.2");
  CHECK_THROWS_WITH(advise_on(ledger_row(1) + ledger_row(2)), test::contains("not a header"));
  CHECK_THROWS_WITH(advise_on(ledger_header), test::contains("no rows"));
}

TEST_CASE("keys gives one answer however the file was saved") {
  const test::TemporaryDirectory directory;
  std::string saved = "\xef\xbb\xbfLedger export\r\n\r\n" + ledger(300) + ",,,\n";
  std::ranges::replace(saved, ',', ';');
  const auto clean = test::run_faultline("keys " + directory.write("clean.csv", ledger(300)));
  CHECK_THAT(clean.out, test::contains("Best: txn_id HASH"));
  CHECK(test::run_faultline("keys " + directory.write("saved.csv", saved)).out == clean.out);
  const auto misspelled = test::run_faultline("keys --key acount_no " + directory.path("clean.csv"));
  CHECK(misspelled.status == 2);
  CHECK_THAT(misspelled.err, test::contains("did you mean 'account_no'"));
}

TEST_CASE("keys matches the public data sets") {
  const auto directory = test::find_public_data("csv/datasets");
  if (!directory) return;
  const auto expected =
      parse_csv(test::read_text_file(*directory + "/expected.csv"), "expected.csv",
                {{"file"}, {"column"}, {"rows"}, {"distinct"}, {"top_value"}, {"top_share"}, {"byte_order"}});
  REQUIRE(!expected.rows.empty());
  std::map<std::string, nlohmann::json> answers;
  for (const auto& row : expected.rows) {
    const auto& want = row.cells;
    CAPTURE(want[0], want[1]);
    auto& answer = answers[want[0]];
    if (answer.is_null()) answer = test::run_faultline(fmt::format("keys --json '{}/{}'", *directory, want[0])).json();
    auto& columns = answer["columns"];
    auto& column =
        *std::find_if(columns.begin(), columns.end() - 1, [&](auto& each) { return each["name"] == want[1]; });
    CHECK(column["name"] == want[1]);
    CHECK(answer["rows"] == std::stoi(want[2]));
    CHECK(column["distinct"] == std::stoi(want[3]));
    CHECK(column["top_value"] == want[4]);
    CHECK(std::abs(column["top_share"].get<double>() - std::stod(want[5])) < 1e-6);
    CHECK(column["monotonic"] == (want[6] != "unordered"));
  }
}

}  // namespace
}  // namespace faultline::keys
