#pragma once

#include <deque>

#include <faultline/experiments/scenarios/sql/workload.hpp>

namespace faultline::scenarios {

// What the clients of one run have done. It has no effect on the run.
class SqlRunReport {
 public:
  // One execution of a script, with its retries.
  struct Execution {
    size_t script = 0;
    std::string sqlstate;  // Of the last attempt; empty if it succeeded.
    int retry_count = 0;
    Duration latency{};
    std::span<const store::TabletId> tablets;  // Those that the last attempt contacted.
  };

  SqlRunReport(World& world, const SqlWorkload& workload)
      : world_(world), workload_(workload), scripts_(workload.scripts.size()) {}

  void record_execution(const Execution& execution);
  // Adds a line to the log of interleaved statements. Call it only if the world is explaining.
  void record_statement(std::string_view client_name, std::string_view text);
  // World::always, which also adds the log of statements to the findings of a violation.
  void check_invariant(bool condition, Label name, const std::function<std::string()>& get_detail);

  // The invariant `no-hot-tablet`.
  void check_tablet_share(const store::ClusterInspector& inspector, double max_share);
  // Adds the tables of scripts and of the hottest tablets to the findings.
  void add_findings(const store::ClusterInspector& inspector);
  int64_t get_success_count() const { return success_count_; }

 private:
  struct ScriptTotals {
    std::vector<Duration> latencies;                // Of the successful executions.
    std::map<std::string, int64_t> failure_counts;  // By SQLSTATE.
    int64_t retry_count = 0;
    int64_t tablet_count = 0;
  };

  // Returns the row tablets with the number of successful executions that contacted each, greatest first.
  std::vector<std::pair<int64_t, store::KeyRange>> rank_tablets(const store::ClusterInspector& inspector) const;
  double get_share(int64_t count) const { return static_cast<double>(count) / static_cast<double>(success_count_); }

  World& world_;
  const SqlWorkload& workload_;
  std::vector<ScriptTotals> scripts_;
  std::map<store::TabletId, int64_t> contact_counts_;
  int64_t success_count_ = 0;
  std::deque<std::string> recent_statements_;
  int64_t statement_count_ = 0;
};

}  // namespace faultline::scenarios
