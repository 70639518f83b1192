#pragma once

#include <array>

#include <faultline/world/scenario.hpp>

// Runs the seven commit scenarios one transfer at a time, without faults, to count what each commit costs. A transfer
// is between two of three shards, and has been cleaned up before the next begins.
namespace faultline::studies {

struct CommitProtocol {
  const char* name;
  Scenario (*scenario)();
  bool is_replicated;
};
extern const std::array<CommitProtocol, 7> commit_protocols_under_test;

struct CommitTestbed {
  // Throws a std::runtime_error unless the run passes.
  RunResult run_to_success(const CommitProtocol& protocol, RunOptions options = {}) const;

  Latency latency = LinkOptions().latency;
  int transactions = 1;
  Parameters::Values replicated_parameters{{"nodes", "6"}};
};

// For each commit, cleaning up included, without what clients send and get and without periodic messages.
struct CommitCosts {
  double messages = 0;  // Those that a node sends to itself too, so that it does not matter who leads.
  double syncs = 0;
  double rounds = 0;  // Log entries replicated.
};
CommitCosts measure_costs(const CommitProtocol& protocol, CommitTestbed testbed, RunOptions options = {});

}  // namespace faultline::studies
