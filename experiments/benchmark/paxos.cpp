// Single-decree Paxos for several independent slots. Each of three servers is an acceptor and a proposer.
// When a slot opens, every client proposes its own value for it. All clients must learn the same value.

#include <algorithm>
#include <map>

#include <faultline/experiments/benchmark/protocols.hpp>

namespace faultline::benchmark {
namespace paxos {

constexpr int server_count = 3, quorum_size = 2, client_count = 3, slot_count = 12;
constexpr Duration rpc_timeout = 200ms, client_timeout = 500ms, slot_period = 400ms;

struct Ballot {
  int round = 0;
  NodeId proposer;
  auto operator<=>(const Ballot&) const = default;
};
struct Vote {
  Ballot ballot;
  int value = 0;
};
struct AcceptorState {
  int slot = 0;
  Ballot promised;
  std::optional<Vote> vote;
};
struct RoundRecord {
  int slot;
  int round;
};

struct Prepare {
  using Reply = AcceptorState;
  int slot;
  Ballot ballot;
};
struct Accept {
  using Reply = AcceptorState;
  int slot;
  Vote vote;
};
struct Propose {
  using Reply = std::optional<int>;
  int slot;
  int value;
};

class Acceptor {
 public:
  explicit Acceptor(Node& node) : node_(node), log_(node.disk().open_log<AcceptorState>("acceptor")) {
    for (const AcceptorState& state : log_) slots_[state.slot] = state;
    node.serve([this](Prepare request) { return handle_prepare(request); });
    node.serve([this](Accept request) { return handle_accept(request); });
  }

 private:
  AcceptorState handle_prepare(const Prepare& request) {
    AcceptorState& state = slots_[request.slot];
    if (request.ballot > state.promised) {
      state = {request.slot, request.ballot, state.vote};
      log_.append(state);
    }
    const AcceptorState reply = state;
    if (!node_.bug("promise-not-synced")) log_.sync_new_records();
    return reply;
  }

  AcceptorState handle_accept(const Accept& request) {
    AcceptorState& state = slots_[request.slot];
    const Ballot ballot = request.vote.ballot;
    // A rejection is synced too, since it may carry the vote of an earlier copy of this request.
    if (ballot >= state.promised && (!state.vote || state.vote->ballot != ballot)) {
      state.slot = request.slot;
      state.vote = request.vote;
      if (!node_.bug("accept-keeps-old-promise")) state.promised = ballot;
      log_.append(state);
    }
    const AcceptorState reply = state;
    log_.sync_new_records();
    return reply;
  }

  Node& node_;
  Log<AcceptorState>& log_;
  std::map<int, AcceptorState> slots_;
};

class Proposer {
 public:
  Proposer(Node& node, std::vector<NodeId> acceptors)
      : node_(node), acceptors_(std::move(acceptors)), log_(node.disk().open_log<RoundRecord>("rounds")) {
    for (const RoundRecord& record : log_) highest_round_[record.slot] = record.round;
    node.serve([this](Propose request) { return propose_value(request.slot, request.value); });
  }

 private:
  // Runs one ballot. Returns the chosen value, or nullopt if the ballot did not get a quorum.
  std::optional<int> propose_value(int slot, int value) {
    if (chosen_.contains(slot)) return chosen_[slot];
    const Ballot ballot{++highest_round_[slot], node_.id()};
    log_.append({slot, ballot.round});
    if (!node_.bug("ballot-not-synced")) log_.sync();

    const auto promises =
        collect_quorum(Prepare{slot, ballot}, [&](const AcceptorState& state) { return state.promised == ballot; });
    if (promises.size() < quorum_size) return std::nullopt;
    Vote latest{{}, value};
    for (const AcceptorState& promise : promises)
      if (promise.vote && promise.vote->ballot > latest.ballot) latest = *promise.vote;

    const auto votes = collect_quorum(Accept{slot, {ballot, latest.value}}, [&](const AcceptorState& state) {
      return state.vote && state.vote->ballot == ballot;
    });
    if (votes.size() < quorum_size) return std::nullopt;
    return chosen_[slot] = latest.value;
  }

  // Sends `request` to all acceptors, at most twice. Returns the replies that satisfy `is_granted`.
  template <class Message, class Predicate>
  std::vector<AcceptorState> collect_quorum(const Message& request, Predicate is_granted) {
    Round<Message> round(node_, acceptors_);
    for (int attempt = 0; attempt < 2 && round.answered() < quorum_size; ++attempt) {
      round.send(request);
      round.wait_for(quorum_size, rpc_timeout);
    }
    std::vector<AcceptorState> granted;
    for (const auto& reply : round.replies()) {
      if (!reply) continue;
      highest_round_[request.slot] = std::max(highest_round_[request.slot], reply->promised.round);
      if (is_granted(*reply)) granted.push_back(*reply);
    }
    return granted;
  }

  Node& node_;
  std::vector<NodeId> acceptors_;
  Log<RoundRecord>& log_;
  std::map<int, int> highest_round_, chosen_;
};

void build_world(World& world) {
  const std::vector<NodeId> servers = world.next_ids(server_count);
  for (int index = 0; index < server_count; ++index)
    world.add_node(fmt::format("s{}", index), [=](Node& node) {
      node.make<Acceptor>(node);
      node.make<Proposer>(node, servers);
    });

  auto& learned = world.make<std::map<int, int>>();
  for (int client = 0; client < client_count; ++client)
    world.add_client(fmt::format("c{}", client), [=, &learned](Node& node) {
      const Duration start = node.now();
      for (int slot = 0; slot < slot_count; ++slot) {
        node.sleep(std::max(Duration{0}, start + slot * slot_period - node.now()) +
                   node.random_duration("jitter", 0ms, 2ms));
        std::optional<int> chosen;
        while (!chosen) {
          const NodeId server = servers[node.random_below("server", server_count)];
          chosen = node.call(server, Propose{slot, 100 * slot + client}, client_timeout).value_or(std::nullopt);
          if (!chosen) node.sleep(node.random_duration("backoff", 1ms, 50ms));
        }
        const int expected = learned.try_emplace(slot, *chosen).first->second;
        node.always(*chosen / 100 == slot, "validity", "value {} was not proposed for slot {}", *chosen, slot);
        node.always(*chosen == expected, "agreement", "slot {} has values {} and {}", slot, expected, *chosen);
      }
    });
  world.faults().random();
}

}  // namespace paxos

Scenario make_paxos_scenario() {
  Scenario result = scenario("paxos", paxos::build_world, "Single-decree Paxos for independent slots");
  result.bugs = {
      {"promise-not-synced", "An acceptor replies to Prepare before its promise is durable"},
      {"accept-keeps-old-promise", "Accepting a higher ballot does not raise the promised ballot"},
      {"ballot-not-synced", "A proposer uses a ballot before it is durable, and reuses it after a power loss"},
  };
  return result;
}

}  // namespace faultline::benchmark
