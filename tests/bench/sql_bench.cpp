// The TPC-B-like script on the simulated store, with all checks on, beside pgbench on a real PostgreSQL.

#include <cmath>
#include <ctime>
#include <fstream>
#include <iostream>

#include <faultline/base/text.hpp>
#include <faultline/experiments/scenarios/sql/scenario.hpp>

#include "support/postgres_server.hpp"

namespace {

using namespace faultline;

constexpr const char* example_directory = FAULTLINE_SOURCE_DIR "/experiments/examples/sql/tpcb/";
constexpr int transaction_count = 20'000;

double get_own_cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

// The CPU time of the backends that `server` has reaped. It leaves out pgbench and the background processes.
double get_backend_cpu_seconds(const test::PostgresServer& server) {
  constexpr int fields_before_child_times = 15;  // See proc_pid_stat(5).
  std::this_thread::sleep_for(500ms);
  std::ifstream status(fmt::format("/proc/{}/stat", server.get_process_id()));
  std::string skipped;
  for (int field = 0; field < fields_before_child_times; ++field) status >> skipped;
  double user_ticks = 0;
  double system_ticks = 0;
  status >> user_ticks >> system_ticks;
  return (user_ticks + system_ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

// Both return transactions per CPU second, without the loading of the tables.
double measure_postgres(const test::PostgresServer& server, int client_count) {
  const std::string database = server.get_connection_string();
  server.run_program({"pgbench", "--initialize", "--quiet", database});
  const double start = get_backend_cpu_seconds(server);
  server.run_program({"pgbench", "--no-vacuum", "--protocol=prepared", fmt::format("--client={}", client_count),
                      fmt::format("--transactions={}", transaction_count / client_count), database});
  return transaction_count / (get_backend_cpu_seconds(server) - start);
}

double measure_simulation(const Scenario& scenario, int client_count) {
  const ConfiguredScenario configured(scenario, {.parameters = {{"clients", std::to_string(client_count)},
                                                                {"transactions", std::to_string(transaction_count)},
                                                                {"duration", "1s"},
                                                                {"replicas", "3"}},
                                                 .schedule = FaultSchedule()});
  const double start = get_own_cpu_seconds();
  const RunResult result = configured.run({});
  if (result.verdict != Verdict::ok) throw std::runtime_error(result.invariant + ": " + result.detail);
  return static_cast<double>(result.metrics["acknowledged"]) / (get_own_cpu_seconds() - start);
}

}  // namespace

int main() try {
  const Scenario scenario = scenario_file::load_scenario(
      ScenarioSource::read(std::string(example_directory) + "tpcb.toml"), {scenarios::make_sql_loader()});
  const test::PostgresServer server;
  for (const int client_count : {1, 4}) {
    double simulation_rate = 0;
    double postgres_rate = 0;
    for (int round = 0; round < 2; ++round) {
      simulation_rate = std::max(simulation_rate, measure_simulation(scenario, client_count));
      postgres_rate = std::max(postgres_rate, measure_postgres(server, client_count));
    }
    std::cout << fmt::format("TPC-B-like, {:15}{} a CPU second, PostgreSQL {}: {:.1f} times (target: 2)\n",
                             format_count(client_count, "client"), format_thousands(std::llround(simulation_rate)),
                             format_thousands(std::llround(postgres_rate)), simulation_rate / postgres_rate);
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
