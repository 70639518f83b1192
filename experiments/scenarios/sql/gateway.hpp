#pragma once

#include <faultline/experiments/scenarios/sql/report.hpp>
#include <faultline/experiments/scenarios/store/gateway_connections.hpp>

// A client sends a whole script to a gateway, which executes it in one session, like a stored procedure.
namespace faultline::scenarios {

// A client's variables. They follow from the other fields of the messages, so digests and traces leave them out.
struct ScriptVariables : PoolVector<pgbench::Variable> {
  auto fields() const { return std::tuple(size()); }
};

struct ScriptRequest {
  enum class Kind : uint8_t { script, snapshot_check, final_check };

  Kind kind = Kind::script;
  uint32_t client = 0;
  uint32_t script = 0;
  uint64_t seed = 0;  // Of the script's random functions. A retry has the same one.
  ScriptVariables variables;
};

struct ScriptResult {
  ScriptResult() = default;
  // For a lost connection.
  ScriptResult(store::Failure /*unknown*/) : sqlstate(sql::sqlstate::transaction_resolution_unknown) {}
  auto fields() const { return std::tie(sqlstate, tablets); }

  std::string sqlstate;  // Empty after a success.
  PoolVector<store::TabletId> tablets;
  ScriptVariables variables;
};

// Saved failures depend on the names of these two message types.
struct RunScript {
  uint32_t gateway_incarnation = 0;
  uint64_t sequence = 0;
  ScriptRequest request;
};
struct ScriptReply {
  uint32_t gateway_incarnation = 0;
  uint64_t sequence = 0;
  std::optional<ScriptResult> result;
  Duration uptime{};
};

// The state of one run that is outside its nodes.
struct SqlRun {
  World& world;
  const SqlWorkload& workload;
  SqlRunSettings settings;
  SqlRunReport report{world, workload};
  const store::ClusterInspector* inspector = nullptr;
  std::vector<NodeId> clients;
  std::vector<int> started_counts;  // By client.
  std::set<int> finished_clients;
  int running_script_count = 0;  // On all gateways.
};

// Executes the scripts and the invariants that clients send to `server`. An SQL error other than a transaction
// rollback, an unknown outcome or a constraint violation violates `script-succeeds`.
void serve_scripts(store::Server& server, SqlRun& run);

}  // namespace faultline::scenarios
