#include <faultline/experiments/studies/store/cost_table.hpp>

namespace faultline::studies {
namespace {

constexpr int64_t joined_accounts = 500;

std::vector<query::TableSpec> make_join_tables(int64_t rows) {
  const auto payment = [](int64_t id) { return Record{id, id % joined_accounts, id % 100}; };
  const auto by_account = [](int64_t id) { return Record{id % joined_accounts, id, id % 100}; };
  const auto with_holder = [](int64_t id) { return Record{id, id % joined_accounts, id % 100, id % joined_accounts}; };
  const auto account = [](int64_t number) { return Record{number, number}; };
  return {
      {.name = "payment",
       .key = "id HASH",
       .columns = {"account", "amount"},
       .tablets = 6,
       .rows = rows,
       .row = payment},
      {.name = "account",
       .key = "account HASH",
       .columns = {"holder"},
       .tablets = 6,
       .rows = joined_accounts,
       .row = account},
      {.name = "near_payment",
       .key = "id ASC",
       .columns = {"account", "amount"},
       .colocated = true,
       .rows = rows,
       .row = payment},
      {.name = "near_account",
       .key = "account ASC",
       .columns = {"holder"},
       .colocated = true,
       .rows = joined_accounts,
       .row = account},
      {.name = "statement",
       .key = "account HASH, id DESC",
       .columns = {"amount"},
       .tablets = 6,
       .rows = rows,
       .row = by_account},
      {.name = "wide",
       .key = "id HASH",
       .columns = {"account", "amount", "holder"},
       .tablets = 6,
       .rows = rows,
       .row = with_holder},
  };
}

void measure_joins(const Testbed& testbed, CostTable& table) {
  using enum query::JoinMethod;
  const auto accounts = [](query::JoinMethod method, const char* from = "account") {
    return std::vector<query::Join>{{.inner = {from}, .outer_column = "account", .method = method}};
  };
  table.group = "all payments";
  table.add(testbed, "nested loop", {"payment"}, accounts(nested_loop));
  table.add(testbed, "batched", {"payment"}, accounts(batched));
  table.add(testbed, "hash join", {"payment"}, accounts(hash));
  table.add(testbed, "colocated, batched", {"near_payment"}, accounts(batched, "near_account"));
  table.add(testbed, "denormalized", {"wide"});
  table.plot("Every payment with its account", "time_ms", true);

  table.group = "1% of them";
  table.add(testbed, "filter at the gateway", {.from = "payment", .where = {equals("amount", 7)}, .pushdown = false},
            accounts(batched));
  table.add(testbed, "filter pushed down", {"payment", {equals("amount", 7)}}, accounts(batched));
  table.plot("Rows that cross the network for 1% of the payments", "shipped");

  table.group = "one account's";
  table.add(testbed, "unrelated keys", {"payment", {equals("account", 7)}}, accounts(batched));
  table.add(testbed, "shared key prefix", {"statement", {equals("account", 7)}}, accounts(batched));
  table.plot("Tablets reached for one account's payments", "tablets");

  table.group = "last of each";
  const query::Select newest{.from = "statement", .first_of_each = true};
  table.add(testbed, "one query each", {"account"},
            {{.inner = newest, .outer_column = "account", .method = nested_loop}});
  table.add(testbed, "one query for all", {"account"}, {{newest, "account"}});
}

}  // namespace

Measurement joins(Parameters& parameters) {
  const int rows = parameters.count("rows", 10'000, 500, 200'000, "Payments, spread over 500 accounts");
  return [=](ProgressLine& progress) {
    CostTable table(progress, 1);
    run_testbed({make_join_tables(rows)}, [&](const Testbed& testbed) { measure_joins(testbed, table); });
    return table.results;
  };
}

}  // namespace faultline::studies
