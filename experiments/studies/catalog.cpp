#include <faultline/base/error.hpp>
#include <faultline/experiments/studies/experiment.hpp>

namespace faultline::studies {

Measurement movement(Parameters& parameters);
Measurement balance(Parameters& parameters);
Measurement fan_out(Parameters& parameters);
Measurement hotspots(Parameters& parameters);
Measurement indexes(Parameters& parameters);
Measurement joins(Parameters& parameters);
Measurement banking(Parameters& parameters);
Measurement transaction_cost(Parameters& parameters);
Measurement sequences(Parameters& parameters);
Measurement bulk_load(Parameters& parameters);
Measurement before_sharding(Parameters& parameters);
Measurement commit_protocols(Parameters& parameters);
Measurement bug_hunt(Parameters& parameters);
Measurement real_programs(Parameters& parameters);

const std::vector<Experiment>& get_experiments() {
  static const std::vector<Experiment> all{
      {"movement", "How many keys each placement algorithm moves when shards come and go", movement},
      {"balance", "How evenly each placement algorithm loads its shards, and what a lookup costs", balance},
      {"fan-out", "How often a query on every shard meets a slow one", fan_out},
      {"hotspots", "Five causes of a hot tablet, each beside its fix", hotspots},
      {"indexes", "What secondary indexes cost a write, and save a read", indexes},
      {"joins", "What each way of joining across shards costs", joins},
      {"banking", "The tablets that a bank's hot queries reach", banking},
      {"transaction-cost", "The latency of a commit across tablets and regions, and retries under contention",
       transaction_cost},
      {"sequences", "Which ways of numbering rows are unique, ordered, gap-free or fast", sequences},
      {"bulk-load", "What speeds up loading a table, and reading it back", bulk_load},
      {"before-sharding", "An index, replicas, a cache and a bigger machine against sharding", before_sharding},
      {"commit-protocols", "Seven ways to commit across shards: latency, cost, and what faults do to them",
       commit_protocols},
      {"bug-hunt", "How fast each search strategy finds real bugs, and how small their failures shrink", bug_hunt},
      {"real-programs", "How fast sweeps find documented failures of etcd, LevelDB, Redis and PostgreSQL",
       real_programs},
  };
  return all;
}

Results run_experiment(std::string_view name, const Parameters::Values& settings) {
  Parameters parameters(settings);
  const Measurement measure = find_by_name(get_experiments(), "experiment", name).prepare(parameters);
  parameters.reject_undeclared();
  ProgressLine progress;
  return measure(progress);
}

}  // namespace faultline::studies
