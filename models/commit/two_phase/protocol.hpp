#pragma once

// Two-phase commit with presumed abort: a coordinator that has no record of a transaction answers "aborted", so only
// commits need a forced log record and acknowledgements.

#include <variant>

#include <faultline/models/commit/accounts.hpp>
#include <faultline/models/commit/txn_table.hpp>

namespace faultline::commit::two_phase {

// What an operator does with a transaction that has been in doubt for too long.
enum class Heuristic : uint8_t { none, abort, commit };

struct Settings {
  NodeId coordinator;
  std::vector<NodeId> participants;
  BankSettings bank;
  Duration min_retry_interval = 200ms;
  Duration max_retry_interval = 8s;
  Duration vote_timeout = 2s;
  Duration client_timeout = 3s;
  bool cooperative = false;  // Participants in doubt also ask each other.
  Heuristic heuristic = Heuristic::none;
  Duration heuristic_after = 5s;

  Duration get_next_retry_interval(Duration interval) const { return std::min(interval * 2, max_retry_interval); }
};

// From a client. A token is valid for one Submit, so a duplicate of either message cannot run a transfer twice.
struct RequestToken {
  uint32_t incarnation;
  uint32_t number;
  bool operator==(const RequestToken&) const = default;
};
struct Begin {
  using Reply = RequestToken;
  TxnId txn;
};
struct Submit {
  using Reply = Outcome;
  TxnId txn;
  RequestToken token;
  PoolVector<Leg> legs;
};
// A transfer within one participant needs no coordinator.
struct Local {
  using Reply = Outcome;
  TxnId txn;
  PoolVector<Posting> postings;
};

enum class Vote : uint8_t { no, yes };
struct Prepare {
  using Reply = Vote;
  TxnId txn;
  PoolVector<Posting> postings;
  PoolVector<NodeId> participants;
};
struct Ack {};
struct Commit {
  using Reply = Ack;
  TxnId txn;
};
struct Abort {
  TxnId txn;
};
// From a participant in doubt. A node that knows the outcome replies with Commit or Abort.
struct Inquire {
  TxnId txn;
};
struct CoordinatorRestarted {};

// The coordinator's log.
inline constexpr std::string_view decision_log = "decisions";
struct Decided {
  TxnId txn;
  PoolVector<NodeId> participants;
};
struct Forgotten {
  TxnId txn;
};
using DecisionRecord = std::variant<Decided, Forgotten>;

// A participant's log.
inline constexpr std::string_view participant_log = "transactions";
struct Prepared {
  TxnId txn;
  Balances balances;
  PoolVector<NodeId> participants;
};
struct Resolved {
  TxnId txn;
  Outcome outcome;
  Balances balances;  // What a commit wrote.
};
// The effect of all earlier records, so that recovery need not read them.
struct Checkpoint {
  auto fields() const { return std::tie(in_doubt); }

  TxnTable<Outcome> outcomes;
  Balances balances;
  PoolVector<Prepared> in_doubt;
};
using ParticipantRecord = std::variant<Prepared, Resolved, Checkpoint>;

void boot_coordinator(Node& node, const Settings& settings);
void boot_participant(Node& node, const Settings& settings, InDoubtObserver& observer);

// Runs a transfer from a client. Returns nullopt if the outcome is unknown.
std::optional<Outcome> submit(Node& node, const Settings& settings, Transfer transfer);

}  // namespace faultline::commit::two_phase
