# How the sources are divided for compiling. A batch is one unity translation unit, because headers and their templates
# dominate build time. Each subdirectory of sim/, models/ and experiments/ is a batch, with all that is below it.

# Deeper directories that form a batch of their own, as regular expressions.
set(demo_scenarios experiments/scenarios/commit experiments/scenarios/store)
set(FAULTLINE_NESTED_BATCHES
  sim/cli/commands
  sim/history/formats
  "sim/process/(fs|host|kernel|net|scenario|syscalls)"
  sim/process/scenario/loader
  sim/report/results
  sim/search/strategies
  sim/world/tcp
  "models/commit/(saga|three_phase)"
  "models/transactions/(buffered|percolator|spanner|cockroach)"
  models/sql/ddl
  models/sql/executor
  models/sql/expression
  models/sql/parser
  models/sql/planner
  models/sql/types
  experiments/compare/runs
  experiments/scenarios/sql
  ${demo_scenarios}
)

# Batches in which no sweep spends measurable time. They compile at -Og, in less than half the time of -O2.
set(FAULTLINE_COLD_BATCHES
  sim/cli
  sim/cli/commands
  sim/process/scenario/loader
  sim/report
  sim/report/results
  sim/runner
  sim/scenario_file
  sim/search
  sim/subprocess
  sim/testing
  sim/trace
  models/sql/ddl
  models/sql/planner
  experiments
  experiments/compare
  experiments/compare/runs
  experiments/demo
  experiments/sql
  experiments/studies
)

# All that faultline-demo links, so that `./dev run demo` builds nothing else.
set(FAULTLINE_DEMO_BATCHES
  sim/base sim/values sim/history sim/kernel sim/devices sim/faults sim/world sim/trace sim/report sim/cli
  models/placement models/raft models/commit models/storage models/cluster models/transactions models/checkers
  models/store ${demo_scenarios} experiments/compare/runs experiments/demo
)
