#include <faultline/experiments/scenarios/catalog.hpp>
#include <faultline/experiments/scenarios/commit/transfers.hpp>
#include <faultline/history/check.hpp>
#include <faultline/models/checkers/watched_log.hpp>
#include <faultline/models/commit/saga/protocol.hpp>
#include <faultline/world/witness.hpp>

namespace faultline::scenarios {
namespace {

namespace sagas = commit::saga;

struct SagaParameters {
  explicit SagaParameters(Parameters& parameters)
      : workload(parameters),
        reads(parameters.count("reads", 10, 0, 100'000, "Times that a reader tries to total all accounts")),
        isolated(parameters.flag("isolated", false, "Fail `isolation` if the reader sees a transfer half done")) {
    workload.configure(settings);
  }

  TransferWorkload workload;
  sagas::Settings settings;
  int reads;
  bool isolated;
};

// To the ledger, a step that is done is a yes vote, and is in doubt until its saga commits or it is compensated.
class SagaChecker {
 public:
  SagaChecker(World& world, const SagaParameters& config) : ledger(world), world_(world), config_(config) {}

  void watch_logs() {
    world_.watch_log<sagas::SagaRecord>(config_.settings.coordinator, sagas::saga_log,
                                        [this](const auto& record, LogStage stage) { on_log_record(record, stage); });
    for (const NodeId node : config_.settings.participants) {
      const auto& journal =
          world_.make<Journal>(world_, node, sagas::journal, [this, node](const auto& entry, LogStage stage) {
            if (stage == LogStage::durable) on_log_record(node, entry);
          });
      world_.check_at_end([this, node, &journal] { check_durability(node, journal); });
    }
    world_.eventually("all-resolved", [this] { return describe_work().empty(); }, [this] { return describe_work(); });
    world_.check_at_end([this] {
      check_money();
      check_reads();
    });
    world_.count("max_blocked_seconds", 0s);  // A saga takes no locks.
  }

  void read(Node& node) {
    const history::OpId id = reads_.invoke(0, history::call::read(), world_.now());
    const auto balances = sagas::read_all_balances(node, config_.settings);
    if (!balances) return reads_.fail(id, world_.now());
    reads_.ok(id, std::vector<history::Value>(balances->begin(), balances->end()), world_.now());
  }

  commit::Ledger ledger;

 private:
  using Journal = checkers::WatchedLog<sagas::JournalEntry>;

  // A saga that is not yet committed or compensated.
  struct OpenSaga {
    PoolVector<NodeId> participants;
    bool is_decided = false;
  };

  void on_log_record(const sagas::SagaRecord& record, LogStage stage) {
    if (const auto* compensated = std::get_if<sagas::Compensated>(&record)) open_.erase(compensated->txn);
    if (stage != LogStage::durable) return;
    if (const auto* saga = std::get_if<sagas::Started>(&record)) open_[saga->txn] = {get_participants(saga->legs)};
    const auto* decision = std::get_if<sagas::Decided>(&record);
    if (decision == nullptr) return;
    ledger.on_decided(decision->txn, decision->outcome);
    OpenSaga& saga = open_[decision->txn];
    saga.is_decided = true;
    if (decision->outcome != commit::Outcome::committed) return;
    for (const NodeId node : saga.participants) ledger.on_applied(decision->txn, node.index, decision->outcome);
    open_.erase(decision->txn);
  }

  void on_log_record(NodeId node, const sagas::JournalEntry& entry) {
    if (entry.txn >= surpluses_.size()) surpluses_.resize(entry.txn + 1);
    for (const commit::Posting& posting : entry.postings) surpluses_[entry.txn] += posting.amount;
    if (entry.stage != sagas::Stage::done) return ledger.on_applied(entry.txn, node.index, commit::Outcome::aborted);
    ledger.on_voted_yes(entry.txn, node.index);
    ledger.on_prepared(entry.txn, node.index);
    // A transfer within one participant is no saga.
    if (entry.postings.size() > 1) ledger.on_applied(entry.txn, node.index, commit::Outcome::committed);
  }

  // Compensations are sequential, so each needs the orchestrator and all participants of its saga.
  std::string describe_work() const {
    const Quorum orchestrator = Quorum::node(config_.settings.coordinator);
    for (const auto& [txn, node] : ledger.get_in_doubt())
      if (const auto saga = open_.find(txn);
          saga == open_.end() ||
          !world_.waive_if_unavailable("transaction-resolution",
                                       {orchestrator, Quorum::all_of(saga->second.participants)}))
        return fmt::format("txn {} is half done", txn);
    for (const auto& [txn, saga] : open_)
      if (!saga.is_decided && !world_.waive_if_unavailable("saga-decision", orchestrator))
        return fmt::format("txn {} is undecided", txn);
    return "";
  }

  void check_durability(NodeId node, const Journal& journal) {
    if (journal.confirm_no_lost_records()) return;
    std::set<commit::TxnId> stored_txns;
    for (const sagas::JournalEntry& entry : journal.get_durable_records()) stored_txns.insert(entry.txn);
    ledger.check_durability(node.index, stored_txns);
  }

  void check_money() {
    int64_t surplus = 0;
    for (commit::TxnId txn = 0; txn < surpluses_.size(); ++txn)
      if (!ledger.is_in_doubt(txn)) surplus += surpluses_[txn];
    world_.always(surplus == 0, "money-conserved", "the balances on disk are off by {:+}", surplus);
  }

  void check_reads() {
    if (reads_.empty()) return;
    const commit::BankSettings& bank = config_.settings.bank;
    const int64_t total = bank.opening_balance * bank.accounts * config_.workload.participants;
    const history::Result result = history::check(reads_, {.workload = "bank", .initial = total});
    world_.sometimes(result.has("wrong-total"), "a reader sees a wrong total");
    if (result.verdict != history::Verdict::invalid) return;
    show_witness(world_, reads_, result);
    if (config_.isolated) world_.always(false, "isolation", "{}", result.report());
    if (world_.explaining()) world_.add_finding("A saga does not isolate. The reader's history is " + result.report());
  }

  World& world_;
  const SagaParameters& config_;
  PoolMap<commit::TxnId, OpenSaga> open_;
  PoolVector<int64_t> surpluses_;  // By transaction.
  history::History reads_;
};

void build_saga(World& world, const SagaParameters& config) {
  const sagas::Settings& settings = config.settings;
  auto& checker = world.make<SagaChecker>(world, config);
  config.workload.add_coordinator(world, [&settings](Node& node) { sagas::boot_orchestrator(node, settings); });
  config.workload.add_participants(world, [&settings](Node& node) { sagas::boot_participant(node, settings); });
  checker.watch_logs();
  config.workload.add_clients(world, settings, checker.ledger);
  if (config.reads > 0)
    world.add_client(
        "reader",
        [&](Node& node) {
          for (int read = 0; read < config.reads; ++read) {
            node.sleep(node.random_duration("pause", 0ms, 10ms));
            checker.read(node);
            node.progress();
          }
        },
        config.workload.topology.make_node_options("", config.workload.topology.get_client_region(0)));
  world.faults().random(config.workload.draw_faults(world));
  world.set_patience(config.workload.get_liveness_timeout());
}

}  // namespace

Scenario make_saga_scenario() {
  return {
      .name = "saga",
      .summary = "Bank transfers as sagas: nothing blocks and the money adds up in the end, but not in between",
      .prepare = [](Parameters& parameters) -> Setup {
        return
            [config = std::make_shared<const SagaParameters>(parameters)](World& world) { build_saga(world, *config); };
      },
      .points = {{"between-steps", "coordinator: one step is done, and the next not asked for"},
                 {"before-decision", "coordinator: all steps are done or one has failed, and that is not logged"},
                 {"after-decision", "coordinator: the outcome is durable, and nobody knows"}},
      .bugs = {{"compensation-is-not-idempotent", "A repeated compensation is carried out again"},
               {"early-compensation-is-forgotten", "A compensation that overtakes its step does not bar it"},
               {"silent-step-is-not-compensated", "A step that timed out is taken not to have run"},
               {"step-before-saga-is-logged", "The first step runs before the saga is on the orchestrator's disk"}},
      .probes = {"a client does not learn its outcome", "a reader sees a wrong total",
                 "a step arrives after its compensation", "a step is undone", "the orchestrator gives up on a step",
                 "the orchestrator resumes a saga"},
      .default_runs = 10'000,
      .schedule_points = make_coordinator_points("the same as before-decision", "the same as after-decision"),
  };
}

}  // namespace faultline::scenarios
