#include <faultline/base/error.hpp>
#include <faultline/experiments/scenarios/commit/transfers.hpp>
#include <faultline/experiments/scenarios/disk_errors.hpp>

namespace faultline::scenarios {

TransferWorkload::TransferWorkload(Parameters& parameters)
    : participants(parameters.count("participants", 3, 2, 1000, "Nodes that hold accounts")),
      clients(parameters.count("clients", 3, 1, 1000, "Concurrent clients")),
      transactions(parameters.count("transactions", 20, 1, 1'000'000, "Transfers, shared among the clients")),
      width(parameters.count("width", 0, 0, 1000, "Participants in each transfer; 0 leaves it to the scenario")),
      disk_faults(read_disk_errors(parameters)),
      topology(parameters),
      load{SteadyLoad::read_rate(parameters), parameters.duration("duration", 60s, 1s, 24h, "How long `rate` lasts")},
      longest_outage(read_longest_outage(parameters, 30s)) {
  bank.accounts = parameters.count("accounts", 4, 2, 100'000, "Accounts on each participant");
  bank.opening_balance = parameters.integer("balance", bank.opening_balance, 0, 1'000'000'000,
                                            "Of each account at first; a transfer is up to 40");
  bank.lock_timeout =
      parameters.duration("lock_timeout", bank.lock_timeout, 0s, 1h, "How long a transaction queues for locks");
  if (width > participants) throw InputError("width ({}) cannot exceed participants ({})", width, participants);
  if (load.rate == 0 && parameters.is_set("duration")) throw InputError("duration needs a rate");
  if (load.rate == 0) clients = std::min(clients, transactions);
}

commit::Transfer TransferWorkload::draw_transfer(Node& node, commit::TxnId txn,
                                                 const std::vector<NodeId>& banks) const {
  constexpr uint64_t max_amount = 40;
  // Each client starts with a transfer between participants, so that the smallest run still exercises the protocol.
  const bool may_be_local = txn > static_cast<uint32_t>(clients);
  const size_t legs =
      width > 0 ? width : banks.size() - node.random_below("spared", banks.size() - (may_be_local ? 0 : 1));
  const uint64_t first_bank = node.random_below("bank", banks.size());
  const auto draw_account = [&] { return static_cast<uint32_t>(node.random_below("account", bank.accounts)); };
  const auto amount = static_cast<int64_t>(node.random_below("amount", max_amount) + 1);

  commit::Transfer transfer{txn};
  transfer.legs.reserve(legs);
  for (size_t leg = 0; leg < legs; ++leg)
    transfer.legs.push_back({banks[(first_bank + leg) % banks.size()], {{draw_account(), amount}}});
  auto& payer = transfer.legs.front().postings;
  payer.front().amount = -amount * static_cast<int64_t>(std::max<size_t>(legs - 1, 1));
  if (legs == 1) payer.push_back({(payer.front().account + 1) % bank.accounts, amount});
  return transfer;
}

// Without pauses the transfers end within milliseconds, so they run in bursts, each centred on a timed fault.
Duration TransferWorkload::get_earliest_start(commit::TxnId txn, std::span<const Duration> fault_times) const {
  constexpr Duration half_transfer_duration = 4ms;
  if (fault_times.empty()) return 0ns;
  const int64_t rounds = (transactions + clients - 1) / clients;
  const int64_t bursts = std::min(std::ssize(fault_times), rounds);
  const int64_t round = (txn - 1) / clients;
  return fault_times[round * bursts / rounds] - half_transfer_duration * rounds / bursts;
}

bool TransferWorkload::wait_for_start_time(Node& node, int index, commit::TxnId txn,
                                           std::span<const Duration> fault_times) const {
  if (load.rate != 0) return load.wait_for_start_time(node, index, clients);
  if (txn > static_cast<commit::TxnId>(transactions)) return false;
  const Duration wait = std::max(get_earliest_start(txn, fault_times) - node.now(), 0ns);
  node.sleep(wait + node.random_duration("think", 0ms, 10ms));
  return true;
}

void TransferWorkload::configure(commit::two_phase::Settings& settings) const {
  settings.bank = bank;
  settings.coordinator = {0};
  for (int i = 1; i <= participants; ++i) settings.participants.push_back({static_cast<uint32_t>(i)});
}

void TransferWorkload::add_coordinator(World& world, Node::Boot boot) const {
  world.add_node("coordinator", std::move(boot),
                 topology.make_node_options("", topology.leader_region.value_or(topology.get_client_region(0))));
}

void TransferWorkload::add_participants(World& world, const Node::Boot& boot) const {
  for (int i = 1; i <= participants; ++i)
    world.add_node("p" + std::to_string(i), boot, topology.make_node_options("participant", i - 1));
}

void TransferWorkload::add_clients(World& world, const commit::two_phase::Settings& settings,
                                   commit::Ledger& ledger) const {
  struct Shared {
    const TransferWorkload& workload;
    const commit::two_phase::Settings& settings;
    commit::Ledger& ledger;
    std::vector<Duration> fault_times;
  };
  world.set_client_requirements({});  // Every call has a timeout, so a client needs no server to finish.
  auto& shared = world.make<Shared>(Shared{*this, settings, ledger, world.faults().get_scheduled_times()});
  for (int client = 1; client <= clients; ++client) {
    // `next` survives a crash of the client, so that no transaction number is used twice.
    auto& next = world.make<commit::TxnId>(static_cast<commit::TxnId>(client));
    const auto run = [&shared, &next](Node& node) {
      const TransferWorkload& workload = shared.workload;
      for (;;) {
        const commit::TxnId txn = std::exchange(next, next + workload.clients);
        const auto index = static_cast<int>((txn - 1) % workload.clients);
        if (!workload.wait_for_start_time(node, index, txn, shared.fault_times)) return;
        commit::Transfer transfer = workload.draw_transfer(node, txn, shared.settings.participants);
        shared.ledger.on_begin(txn);
        for (const commit::Leg& leg : transfer.legs) shared.ledger.add_participant(txn, leg.participant.index);
        const Duration start = node.now();
        const auto outcome = commit::two_phase::submit(node, shared.settings, std::move(transfer));
        if (outcome) shared.ledger.on_client_outcome(txn, *outcome);
        outcome == commit::Outcome::committed ? node.count_commit(node.now() - start) : node.count("unacknowledged");
        node.sometimes(!outcome, "a client does not learn its outcome");
        node.progress();
      }
    };
    world.add_client("client" + std::to_string(client), run,
                     topology.make_node_options("client", topology.get_client_region(client - 1)));
  }
  if (topology.get_region_count() != 0) topology.round_trips.connect_nodes(world);
}

RandomFaults TransferWorkload::draw_faults(World& world) const {
  // One outage stretches a transfer from milliseconds to seconds, so both scales are needed.
  const Duration per_transfer = world.pick<Duration>("fault_window_per_transfer", {2s, 200ms, 20ms});
  return {.kinds = default_faults + disk_faults,
          .until = load.rate != 0 ? SteadyLoad::start_time + load.duration * 4 / 5
                                  : per_transfer * ((transactions + clients - 1) / clients),
          .longest_outage = longest_outage};
}

}  // namespace faultline::scenarios
