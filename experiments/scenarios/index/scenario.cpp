// The query layer runs on the servers, so faults interrupt its statements and backfills.

#include <faultline/experiments/scenarios/catalog.hpp>
#include <faultline/experiments/scenarios/index/people.hpp>
#include <faultline/experiments/scenarios/resharding/splitting.hpp>

namespace faultline::scenarios {
namespace {

struct IndexRun {
  explicit IndexRun(const StoreRunConfig& config)
      : people{config.workload_settings.key_count, config.workload_settings.tablet_count,
               config.workload_settings.is_hashed, config.workload_settings.isolation},
        clients(config.clients),
        schema({make_people_table(people)}) {}

  PeopleSettings people;
  ClientSettings clients;
  query::Schema schema;
  size_t chunk_row_count = 1;
  std::map<std::string, Duration> build_times;  // The start time of each index's build.

  query::Cost cost;  // Required by Session, and not read.
  std::set<std::string> finished_builds;
  const store::ClusterInspector* inspector = nullptr;
  bool has_success = false;
};

store::Failure get_failure(const std::function<void()>& statements) {
  try {
    statements();
  } catch (const query::StatementFailed& failed) {
    return failed.failure;
  }
  return store::Failure::none;
}

void run_transaction(Node& node, query::Session& session, IndexRun& run) {
  const Duration start = node.now();
  const store::Failure failure = get_failure([&] {
    if (node.random_below("audit", 4) == 3) return audit_people(node, session, run.schema, run.people.isolation);
    change_people(node, session, run.people,
                  node.chance("dawdle", run.clients.pause_probability) ? run.clients.max_pause : 0ns);
  });
  node.sometimes(failure == store::Failure::duplicate_key, "a unique index refuses a write");
  run.has_success |= failure == store::Failure::none;
  failure == store::Failure::none ? node.count_commit(node.now() - start) : node.count("unacknowledged");
}

void run_session(store::Server& server, IndexRun& run, int index) {
  Node& node = server.node;
  const ClientSettings& clients = run.clients;
  query::Session session(server, run.schema, run.cost);
  session.max_retry_count = 4;
  if (clients.load.rate != 0) {
    while (clients.load.wait_for_start_time(node, index, clients.client_count)) run_transaction(node, session, run);
    return;
  }
  const Duration end_time = clients.get_burst_time(clients.get_burst_count());
  for (int burst = 0; burst < clients.get_burst_count(); ++burst) {
    if (node.now() > clients.get_burst_time(burst)) continue;
    node.sleep(clients.get_burst_time(burst) - node.now());
    for (int count = 0; count < clients.burst_size && node.now() < end_time; ++count)
      run_transaction(node, session, run);
  }
}

// Sessions are assigned round-robin to the servers of the clients' region, or else to all servers.
int get_session_server(const Topology& topology, int session, int server_count) {
  if (!topology.client_region) return session % server_count;
  const int region_count = topology.get_region_count();
  const int local_count = (server_count - *topology.client_region + region_count - 1) / region_count;
  return *topology.client_region + session % local_count * region_count;
}

bool proves_duplicate(const query::Relation& index, const std::vector<query::Record>& rows) {
  const size_t column = index.source_columns.front();
  return index.is_unique && rows.size() == 2 && rows[0].front() != rows[1].front() &&
         rows[0][column] == rows[1][column] && rows[0][column] != query::Value();
}

// False if permanent faults have taken a tablet that the build of `index` needs.
bool can_build(const IndexRun& run, const query::Relation& index) {
  const auto can_read = [&](const store::KeyRange& range) { return run.inspector->can_serve_reads(range); };
  return run.inspector->can_decide_transactions() && can_read(store::get_prefix_range(index.state_key->str())) &&
         std::ranges::all_of(index.key_ranges, can_read) && std::ranges::all_of(index.table->key_ranges, can_read);
}

// A build restarts from the first row when its server restarts.
void run_build(store::Server& server, IndexRun& run, const std::string& index) {
  Node& node = server.node;
  query::Session session(server, run.schema, run.cost);
  node.sleep(run.build_times.at(index) - node.now());
  for (;; node.sleep(100ms)) {
    try {
      session.build_index(index, run.chunk_row_count);
      break;
    } catch (const query::StatementFailed& failed) {
      if (failed.failure == store::Failure::duplicate_key) {
        node.sometimes(true, "a unique index cannot be built");
        node.always(proves_duplicate(run.schema[index], failed.duplicate_rows), "builds-end",
                    "the build of {} reported duplicates without two rows that share a value", index);
        break;
      }
    }
    if (!can_build(run, run.schema[index])) return;
  }
  run.finished_builds.insert(index);
}

void build_index_run(World& world, const StoreParameters& plan, const SplitParameters& splitting) {
  StoreRunConfig config = plan.draw_config(world);
  const int manual_split_count = splitting.configure(world, config);
  auto& run = world.make<IndexRun>(config);
  run.chunk_row_count = world.pick<size_t>("chunk_rows", {1024, 4, 1});
  run.build_times = {
      {"by_city", run.clients.get_burst_time(world.draw("city_burst", 0, run.clients.get_burst_count() / 2))},
      {"by_badge", run.clients.get_burst_time(world.draw("badge_burst", 0, run.clients.get_burst_count() / 2))}};

  const int nodes = config.cluster.nodes;
  const NodeId builder{static_cast<uint32_t>(nodes - 1)};
  config.cluster.tables = run.schema.table_plans();
  config.cluster.on_boot = [&run, nodes, builder](store::Server& server) {
    for (int session = 0; session < run.clients.client_count; ++session)
      if (std::cmp_equal(get_session_server(*run.clients.topology, session, nodes), server.node.id().index))
        server.node.spawn([&server, &run, session] { run_session(server, run, session); });
    if (server.node.id() != builder) return;
    for (const auto& build : run.build_times) server.node.spawn([&] { run_build(server, run, build.first); });
  };
  auto& cluster = world.make<store::Cluster>(world, std::move(config.cluster));
  SplitParameters::add_operator(cluster, manual_split_count, run.clients.duration);

  const store::ClusterInspector& inspector = cluster.inspector();
  run.inspector = &inspector;
  const auto have_builds_ended = [&world, &run] {
    return std::ranges::all_of(run.build_times, [&](const auto& build) {
      if (run.finished_builds.contains(build.first)) return true;
      if (can_build(run, run.schema[build.first])) return false;
      world.waive("builds-end");
      return true;
    });
  };
  world.eventually("builds-end", have_builds_ended, {}, Quorum::node(builder));
  world.check_at_end([&] {
    if (!run.has_success) world.mark_vacuous("no transaction succeeded");
    check_final_people(world, run.schema, inspector.read_final_rows());
  });
  world.run_for(run.clients.get_burst_time(run.clients.get_burst_count()));
  world.faults().random(std::move(config.faults));
}

}  // namespace

Scenario make_index_scenario() {
  Scenario scenario =
      make_store_scenario("index", "Secondary indexes are written and built online while tablets split");
  scenario.prepare = [](Parameters& parameters) -> Setup {
    const StoreParameters plan(parameters, {.tablets = 2, .has_own_workload = true});
    return [plan, splitting = SplitParameters(parameters)](World& world) { build_index_run(world, plan, splitting); };
  };
  SplitParameters::declare(scenario);
  scenario.points.insert(scenario.points.end(),
                         {{"index-writable", "builder: every writer now changes the index, and nothing is backfilled"},
                          {"backfill-chunk-read", "builder: it has read some rows, and not yet written their entries"},
                          {"index-backfilled", "builder: all entries are written, and the index is not yet readable"}});
  scenario.probes = {
      "a backfill goes on at a new snapshot", "a scan follows a split",  "a unique index cannot be built",
      "a unique index refuses a write",       "a write follows a split", "an index that was built online is audited"};
  scenario.bugs = {{"backfill-written-at-current-time",
                    "a backfill reads rows at a snapshot, but stamps their entries with the present (YugabyteDB)"}};
  scenario.default_runs = 300;
  return scenario;
}

}  // namespace faultline::scenarios
