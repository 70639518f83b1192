#include <cmath>
#include <numeric>

#include <faultline/experiments/studies/percentile.hpp>
#include <faultline/experiments/studies/store/testbed.hpp>

namespace faultline::studies {
namespace {

Duration busy_time(const Testbed& testbed) {
  Duration total{};
  for (const NodeId server : testbed.cluster.servers()) total += testbed.world.machine(server).cpu.busy_time;
  return total;
}

}  // namespace

store::ClusterPlan TestbedConfig::make_default_cluster() {
  return {.options = {.cpu_per_row_read = 1us, .cpu_per_row_written = 20us},
          .nodes = 6,
          .status_tablets = 6,
          .node_options = {.cpu = {.service_time = 20us, .cores = 2}, .disk = {.sync = {250us, 350us}}}};
}

double Sample::get_mean_ms() const {
  return per_operation(std::reduce(latencies.begin(), latencies.end()).count()) / 1e6;
}

double Sample::get_percentile_ms(size_t percent) const { return studies::get_percentile_ms(latencies, percent); }

double Sample::get_percent_over(Duration latency) const {
  return 100 * per_operation(latencies.end() - std::ranges::upper_bound(latencies, latency));
}

Sample Testbed::measure(const LoadSpec& load, const std::function<void(const Operation&)>& operation) const {
  constexpr Duration settle_time = 20ms;
  Node& node = gateway.node;
  const Duration start = node.now();
  const Duration busy_before = busy_time(*this);
  Sample sample;
  int64_t next = 0;
  Duration next_due = start;
  const auto draw_gap = [&] {
    constexpr int64_t steps = 1 << 20;
    const double factor = load.poisson_arrivals ? -std::log(static_cast<double>(1 + draw(steps)) / steps) : 1;
    return std::chrono::round<Duration>(load.gap * factor);
  };
  const auto run_client = [&](int client) {
    query::Session session(gateway, schema, sample.cost);
    session.max_retry_count = 1000;
    while (next < load.operations) {
      const int64_t number = next++;
      const Duration due = load.gap > 0ns ? std::exchange(next_due, next_due + draw_gap()) : node.now();
      if (due > node.now()) node.sleep(due - node.now());
      operation({session, sample.cost, number, client});
      sample.latencies.push_back(node.now() - due);
    }
  };
  std::vector<Task<void>> clients;
  clients.reserve(load.clients);
  for (int client = 0; client < load.clients; ++client)
    clients.push_back(node.spawn([&, client] { run_client(client); }));
  node.wait_all(clients);
  sample.elapsed = node.now() - start;
  node.sleep(settle_time);
  sample.cpu = busy_time(*this) - busy_before;
  std::ranges::sort(sample.latencies);
  return sample;
}

void run_testbed(TestbedConfig plan, const std::function<void(const Testbed&)>& work) {
  const query::Schema schema(std::move(plan.tables));
  plan.cluster.tables.append_range(schema.table_plans());
  store::Cluster* cluster = nullptr;
  bool is_done = false;
  const RunResult result = simulate([&](World& world) {
    const auto run = [&](store::Server& gateway) {
      gateway.node.sleep(plan.start);
      work({gateway, world, *cluster, schema});
      is_done = true;
    };
    if (plan.on_first_server)
      plan.cluster.on_boot = [run](store::Server& server) {
        if (server.node.id().index == 0) server.node.spawn([&server, run] { run(server); });
      };
    world.network().set_default({.latency = {450us, 550us}});
    cluster = &world.make<store::Cluster>(world, std::move(plan.cluster));
    if (!plan.on_first_server) cluster->add_gateway("app", run);
    if (plan.configure_world) plan.configure_world(world);
    world.run_for(plan.start);
    world.set_patience(24h);
    world.eventually("experiment-ends", [&] { return is_done; });
  });
  if (result.verdict != Verdict::ok) throw std::runtime_error(result.invariant + ": " + result.detail);
}

}  // namespace faultline::studies
