#include <faultline/base/error.hpp>
#include <faultline/base/json.hpp>
#include <faultline/base/text.hpp>
#include <faultline/base/text_table.hpp>
#include <faultline/experiments/keys/advice.hpp>
#include <faultline/experiments/keys/commands.hpp>
#include <faultline/report/markup.hpp>

namespace faultline::keys {
namespace {

using TextRows = std::vector<std::vector<std::string>>;

constexpr int max_advised_shards = 4096;

double get_top_share(const ColumnProfile& column, const Advice& advice) {
  return static_cast<double>(column.counts.top_count) / static_cast<double>(advice.rows);
}

std::string format_top_value(const ValueCounts& counts) {
  if (!counts.top_value || counts.top_count == 1) return "";
  if (counts.top_value->empty()) return "(empty)";
  return report::truncate_utf8(*counts.top_value, 43);
}

TextRows make_column_rows(const Advice& advice) {
  TextRows rows{{"column", "type", "distinct", "top share", "with time", "top value"}};
  for (const auto& column : advice.columns) {
    const std::string mark = column.counts.is_estimate ? "~" : "";
    const std::string share = format_percent(get_top_share(column, advice));
    rows.push_back({column.name, to_string(column.type), mark + format_thousands(column.counts.distinct),
                    share.starts_with('<') ? share : mark + share,
                    column.trend == Trend::none ? "" : to_string(column.trend), format_top_value(column.counts)});
  }
  return rows;
}

TextRows make_key_rows(const Advice& advice) {
  TextRows rows{{"rank", "key", "balance", "hottest", "moved"}};
  for (size_t query = 1; query <= advice.queries.size(); ++query) rows[0].push_back(fmt::format("query {}", query));
  rows[0].emplace_back("why");
  for (const auto& [spec, metrics, cost, reason] : advice.keys) {
    std::vector row{std::to_string(rows.size()), to_string(spec), fmt::format("{:.2f}", metrics.balance),
                    format_percent(metrics.hot_share), format_percent(metrics.moved)};
    for (const double touched : metrics.shards_touched) row.push_back(fmt::format("{:.1f}", touched));
    row.push_back(reason);
    rows.push_back(std::move(row));
  }
  return rows;
}

void print_advice(const Advice& advice, int shards) {
  fmt::print("{}, {}\n\n{}\n{}\n", format_count(advice.rows, "row"), format_count(shards, "shard"),
             format_table(make_column_rows(advice)), format_table(make_key_rows(advice)));
  fmt::print(
      "balance: the fullest shard over the mean (ideal 1.00)\n"
      "hottest: the busiest shard's share of the newest tenth of the rows (ideal {})\n"
      "moved:   rows that go to an added shard (ideal {})\n",
      format_percent(1.0 / shards), format_percent(1.0 / (shards + 1)));
  for (size_t query = 0; query < advice.queries.size(); ++query)
    fmt::print("query {}: shards touched by {}\n", query + 1, escape_control_characters(advice.queries[query].text));
  for (const auto& note : advice.notes) fmt::print("{}\n", note);
  fmt::print("\nBest: {} ({})\n", escape_control_characters(to_string(advice.keys[0].spec)),
             escape_control_characters(advice.keys[0].reason));
}

Json convert_advice_to_json(const Advice& advice, int shards) {
  Json columns = Json::make_array();
  for (const auto& column : advice.columns)
    columns.push_back({{"name", column.name},
                       {"type", to_string(column.type)},
                       {"distinct", column.counts.distinct},
                       {"top_share", get_top_share(column, advice)},
                       {"top_value", column.counts.top_value ? Json(*column.counts.top_value) : Json()},
                       {"monotonic", is_rising(column.trend)},
                       {"trend", to_string(column.trend)},
                       {"estimated", column.counts.is_estimate}});
  Json keys = Json::make_array();
  for (const auto& [spec, metrics, cost, reason] : advice.keys)
    keys.push_back({{"rank", keys.get_elements().size() + 1},
                    {"key", to_string(spec)},
                    {"balance", metrics.balance},
                    {"hot_share", metrics.hot_share},
                    {"burst_share", metrics.burst_share},
                    {"moved", metrics.moved},
                    {"shards_touched", metrics.shards_touched},
                    {"cost", cost},
                    {"reason", reason},
                    {"estimated", advice.sampled_rows < advice.rows}});
  return {{"rows", advice.rows}, {"sampled_rows", advice.sampled_rows},
          {"shards", shards},    {"columns", columns},
          {"keys", keys},        {"notes", advice.notes}};
}

// Returns true if `option` is words[1], false if it is words[0], and nullopt if it is not given.
std::optional<bool> parse_binary_option(const cli::Arguments& arguments, const std::string& option,
                                        const std::vector<std::string>& words) {
  if (!arguments.has(option)) return std::nullopt;
  const std::string word = to_lowercase(*arguments.get(option));
  if (word != words[0] && word != words[1]) throw InputError("{}", format_unknown_name(option + " value", word, words));
  return word == words[1];
}

cli::ExitStatus run_keys(const cli::Arguments& arguments) {
  AdviceRequest request{
      .path = *arguments.get("FILE.csv"),
      .keys = arguments.get_all("--key"),
      .queries = arguments.get_all("--query"),
      .time_column = arguments.get("--time"),
      .format_options = {.decimal_comma = parse_binary_option(arguments, "--decimal", {"point", "comma"}),
                         .month_first = parse_binary_option(arguments, "--dates", {"day-first", "month-first"})}};
  if (const auto shards = arguments.get("--shards"))
    request.shards = static_cast<int>(parse_unsigned(*shards, "--shards", 1, max_advised_shards));
  const Advice advice = advise_shard_key(request);
  if (arguments.has("--json"))
    fmt::print("{}\n", convert_advice_to_json(advice, request.shards).dump(2));
  else
    print_advice(advice, request.shards);
  return cli::ExitStatus::passed;
}

}  // namespace

cli::Command make_keys_command() {
  return {"keys",
          "Rank shard keys for a CSV export of a table",
          {{.name = "FILE.csv", .help = "The table, with a header", .required = true},
           {"--key", "SPEC", "A key to try, as 'account_no HASH, txn_ts DESC' (default: each column both ways)", true},
           {"--query", "SPEC", "The columns a query fixes or ranges over, as 'account_no, txn_ts RANGE'", true},
           {"--shards", "N", "How many shards (default 8)"},
           {"--time", "COLUMN", "The column that tells when a row was inserted (default: the file's order)"},
           {"--dates", "ORDER", "day-first or month-first, where 01/02/2024 could be either"},
           {"--decimal", "MARK", "point or comma, where 1.234 could be either"}},
          run_keys};
}

}  // namespace faultline::keys
