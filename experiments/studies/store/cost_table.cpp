#include <set>

#include <faultline/experiments/studies/store/cost_table.hpp>
#include <faultline/models/sql/database.hpp>

namespace faultline::studies {

CostTable::CostTable(ProgressLine& progress, int repeats)
    : results{.columns = {{"group"},
                          {"statement"},
                          {"rows"},
                          {"reads"},
                          {"tables"},
                          {"tablets"},
                          {"rpcs"},
                          {"scanned"},
                          {"shipped"},
                          {"time_ms"},
                          {"cpu_ms"}},
              .notes = {"reads: read requests, which are round trips to the gateway. rpcs: its requests to tablets.",
                        "tables: tables and indexes reached, with all that share tablets counted as one.",
                        "scanned, shipped: rows that tablets visited, and sent. cpu: of all servers together."}},
      progress_(progress),
      repeats_(repeats) {}

void CostTable::add(const Testbed& testbed, const std::string& name,
                    const std::function<size_t(const Operation&)>& statement) {
  progress_.show(name);
  Sample last;
  size_t rows = 0;
  Duration time{};
  Duration cpu{};
  for (int repeat = 0; repeat < repeats_; ++repeat) {
    last = testbed.measure(
        {}, [&](const Operation& call) { rows = statement({call.session, call.cost, repeat, call.client}); });
    time += last.elapsed;
    cpu += last.cpu;
  }
  const store::RequestStats& usage = last.cost.usage;
  std::set<int> tables;
  for (const auto& [tablet, requests] : usage.requests) tables.insert(testbed.map()[tablet].table);
  results.add({group, name, rows, last.cost.read_requests, tables.size(), usage.requests.size(),
               last.cost.count_tablet_requests(), usage.rows_scanned, usage.rows_shipped,
               1000 * to_seconds(time) / repeats_, 1000 * to_seconds(cpu) / repeats_});
}

void CostTable::add(const Testbed& testbed, const std::string& name, const query::Select& plan,
                    const std::vector<query::Join>& joins) {
  add(testbed, name, [&](const Operation& call) { return call.session.select(plan, joins).rows.size(); });
}

void CostTable::add_queries(std::string_view schema, int tablet_count, std::span<const NamedQuery> queries) {
  sql::Database database({.cluster = TestbedConfig::make_default_cluster(), .tablet_count = tablet_count});
  database.load(schema, group);
  run_testbed({.cluster = database.make_cluster_plan()}, [&](const Testbed& testbed) {
    for (const NamedQuery& query : queries)
      add(testbed, query.name, [&](const Operation& call) {
        sql::Session session(testbed.gateway, database);
        const size_t row_count = session.execute(*database.prepare(query.text)).rows.size();
        call.cost.read_requests = session.get_stats().read_request_count;
        call.cost.usage = session.get_stats().tablets;
        return row_count;
      });
  });
}

void CostTable::plot(std::string title, std::string column, bool log_scale) {
  results.plots.push_back({.title = std::move(title),
                           .x = "statement",
                           .y = std::move(column),
                           .only = {{"group", group}},
                           .log_y = log_scale});
}

}  // namespace faultline::studies
