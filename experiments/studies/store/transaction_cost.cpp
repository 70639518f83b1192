#include <faultline/base/files.hpp>
#include <faultline/experiments/studies/store/testbed.hpp>
#include <faultline/world/round_trips.hpp>

namespace faultline::studies {
namespace {

constexpr std::string_view example_round_trips =
    "from,to,round_trip_ms\n"
    "east,west,60\n"
    "east,europe,80\n"
    "west,europe,140\n";

// One tablet for each 100 accounts. An account's entry 0 holds its balance.
TestbedConfig make_ledger_config(int64_t accounts) {
  query::TableSpec table{
      .name = "account", .key = "id ASC, entry", .columns = {"balance"}, .rows = accounts, .row = [](int64_t id) {
        return Record{id, 0, 0};
      }};
  for (int64_t start = 100; start < accounts; start += 100) table.split_at.push_back({start});
  return {.tables = {table}, .on_first_server = true};
}

// One server in each region, with a replica of everything.
TestbedConfig make_multi_region_config(const RoundTrips& trips, std::vector<int> preferred) {
  TestbedConfig plan = make_ledger_config(100 * std::ssize(trips.regions));
  store::ClusterPlan& cluster = plan.cluster;
  cluster.nodes = cluster.zones = cluster.replicas = cluster.status_tablets = static_cast<int>(trips.regions.size());
  cluster.options.master.balancer = {.moves_leaders = !preferred.empty(), .preferred_zones = std::move(preferred)};
  plan.start = 20s;
  plan.configure_world = [&trips](World& world) {
    for (uint32_t from = 0; from < trips.regions.size(); ++from)
      for (uint32_t to = 0; to < from; ++to)
        world.network().set_between({from}, {to}, {.latency = {trips.between[from][to] / 2}});
  };
  return plan;
}

void add_latencies(Results& results, const char* group, const std::string& setting, const char* kind,
                   const Sample& sample) {
  results.add({group, setting, kind, sample.get_mean_ms(), sample.get_percentile_ms(99),
               sample.per_operation(sample.cost.retries)});
}

void measure_placement(Results& results, const std::string& setting, TestbedConfig plan, int writes) {
  const int64_t accounts = plan.tables.front().rows;
  run_testbed(std::move(plan), [&](const Testbed& testbed) {
    // Each write goes to the next tablet, and to a row of its own.
    const auto entry = [&](int64_t write_index, int64_t entry_index) {
      return Record{100 * write_index % accounts, 1 + 3 * write_index + entry_index, 0};
    };
    add_latencies(results, "placement", setting, "fast path", testbed.measure({writes}, [&](const Operation& call) {
      call.session.insert("account", {entry(call.number, 0)});
    }));
    add_latencies(results, "placement", setting, "two tablets", testbed.measure({writes}, [&](const Operation& call) {
      call.session.insert("account", {entry(call.number, 1), entry(call.number + 1, 2)});
    }));
  });
}

void measure_contention(Results& results, int64_t accounts, store::Conflicts conflicts, int transfers) {
  TestbedConfig plan = make_ledger_config(accounts);
  plan.cluster.options.conflicts = conflicts;
  run_testbed(std::move(plan), [&](const Testbed& testbed) {
    const Sample sample = testbed.measure({transfers, 8}, [&](const Operation& call) {
      const int64_t from = testbed.draw(accounts);
      const int64_t to = (from + 1 + testbed.draw(accounts - 1)) % accounts;
      call.session.transact([&] {
        call.session.select({"account", {query::one_of("id", {from, to})}});
        call.session.add("account", {std::min(from, to), 0}, -1);
        call.session.add("account", {std::max(from, to), 0}, 1);
      });
    });
    add_latencies(results, "contention", fmt::format("{} accounts", accounts),
                  conflicts == store::Conflicts::wait ? "wait on conflict" : "fail on conflict", sample);
  });
}

}  // namespace

Measurement transaction_cost(Parameters& parameters) {
  const int writes = parameters.count("writes", 600, 6, 20'000, "Writes of each kind in each setting");
  const std::string path = parameters.text(
      "round_trips", "", "A CSV file of from,to,round_trip_ms, with the client's region first; by default an example");
  const RoundTrips trips(path.empty() ? std::string(example_round_trips) : read_file(path, 1 << 20), path);
  return [=](ProgressLine& progress) {
    const auto bars = [](const char* title, const char* y, const char* group) {
      return Plot{.title = title, .x = "setting", .y = y, .series = "kind", .only = {{"group", group}}};
    };
    Results results{
        .columns = {{"group"}, {"setting"}, {"kind"}, {"mean_ms"}, {"p99_ms"}, {"retries_each"}},
        .plots = {bars("The latency of a write", "mean_ms", "placement"),
                  bars("Retries for each transfer, among 8 clients", "retries_each", "contention")},
        .notes = {"The client is on a server in " + trips.regions.front() + ". Regional: so are all three replicas."}};
    progress.step(2, "placement");
    TestbedConfig regional = make_ledger_config(300);
    regional.cluster.nodes = regional.cluster.status_tablets = 3;
    measure_placement(results, "regional replicas", regional, writes);
    measure_placement(results, "leaders everywhere", make_multi_region_config(trips, {}), writes);
    for (int region = 0; region < std::ssize(trips.regions); ++region)
      measure_placement(results, "leaders in " + trips.regions[region], make_multi_region_config(trips, {region}),
                        writes);
    progress.step(2, "contention");
    for (const int64_t accounts : {1000, 100, 10})
      for (const auto conflicts : {store::Conflicts::wait, store::Conflicts::fail})
        measure_contention(results, accounts, conflicts, writes);
    return results;
  };
}

}  // namespace faultline::studies
