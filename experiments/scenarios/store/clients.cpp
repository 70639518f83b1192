#include <faultline/experiments/scenarios/store/clients.hpp>
#include <faultline/experiments/scenarios/store/connections.hpp>

namespace faultline::scenarios {
namespace {

using store::Failure;

// It survives the crash of a client.
struct SharedClientState {
  World& world;
  Workload& workload;
  const store::ClusterInspector& inspector;
  ClientSettings settings;
  std::vector<int> started_counts;  // By client.
  uint32_t event_index = 0;
  bool has_success = false;
};

class StoreClient {
 public:
  StoreClient(Node& node, SharedClientState& shared, int index)
      : node_(node),
        shared_(shared),
        settings_(shared.settings),
        index_(index),
        connections_(node, settings_.gateway_count,
                     settings_.topology->get_server_round_trips(index, settings_.gateway_count)) {}

  void run() {
    constexpr int final_reader_count = 4;  // Without a bound, a large run would cost clients times rows.
    settings_.load.rate != 0 ? run_steady_load() : run_bursts();
    if (index_ >= final_reader_count) return;
    TransactionRequest final_read = shared_.workload.make_final_read();
    final_read.isolation = store::Isolation::snapshot;
    for (; can_read_keys(final_read); node_.sleep(100ms))
      if (run_attempt(final_read) == Failure::none) return;
    shared_.world.waive("final-read");
  }

 private:
  void run_steady_load() {
    connections_.enable_health_checks();
    while (settings_.load.wait_for_start_time(node_, index_, settings_.client_count)) {
      run_with_retries(draw_request(shared_.started_counts[index_]++ == 0));
      node_.progress();
    }
  }

  void run_bursts() {
    constexpr Duration max_delay = 60s;
    const int own_count = (settings_.transaction_count - index_ + settings_.client_count - 1) / settings_.client_count;
    const Duration period = settings_.duration / settings_.get_burst_count();
    const Duration offset = settings_.stagger_clients ? period / settings_.client_count * index_ : 0ns;
    for (int& started_count = shared_.started_counts[index_]; started_count < own_count;) {
      const int number = started_count++;
      const Duration due_time = settings_.get_burst_time(number / settings_.burst_size) + offset;
      if (node_.now() < due_time) node_.sleep(due_time - node_.now() + node_.random_duration("think", 0ms, 2ms));
      const TransactionRequest request = draw_request(number == 0);
      if (node_.now() > due_time + max_delay &&
          !(can_read_keys(request) && shared_.inspector.can_decide_transactions())) {
        shared_.world.waive("client-transaction");
        continue;
      }
      run_with_retries(request);
      node_.progress();
    }
  }

  bool can_read_keys(const TransactionRequest& request) const {
    const store::ClusterInspector& inspector = shared_.inspector;
    const auto can_read = [&](const store::RowOperation& operation) {
      // An insert has no key until it is invoked.
      return !operation.key.empty() && inspector.can_serve_reads(store::get_prefix_range(operation.key.str()));
    };
    return inspector.all_tablets_have_quorum() || std::ranges::all_of(request.steps, [&](const TransactionStep& step) {
             return std::ranges::all_of(step.operations, can_read) && inspector.can_serve_reads(step.range);
           });
  }
  TransactionRequest draw_request(bool is_first) {
    TransactionRequest request = shared_.workload.draw_request(node_, is_first);
    if (is_first || request.is_single_row_write || settings_.pause_probability == 0 ||
        !node_.chance("dawdle", settings_.pause_probability))
      return request;
    const auto index = 1 + static_cast<ptrdiff_t>(node_.random_below("pause-after", request.steps.size()));
    const Duration max_pause =
        node_.random_duration("pause", 0ms, settings_.max_pause);  // Two draws favor short pauses.
    request.steps.insert(
        request.steps.begin() + index,
        {.kind = TransactionStep::Kind::pause, .pause_duration = node_.random_duration("pause", 0ms, max_pause)});
    request.rolls_back = node_.random_below("roll-back", 4) == 3;
    return request;
  }

  void run_with_retries(const TransactionRequest& request) {
    constexpr int max_retry_count = 6;
    request_start_time_ = node_.now();
    Failure failure = run_attempt(request);
    for (int retry_count = 0;
         failure == Failure::conflict && !request.rolls_back && retry_count < max_retry_count && !is_unrecoverable();
         failure = run_attempt(request)) {
      node_.count("retries");
      node_.sleep(node_.random_duration("backoff", 0ms, 5ms * (1 << retry_count++)));
    }
    if (failure == Failure::unknown) node_.count("unknown_outcomes");
    node_.sometimes(failure == Failure::unknown, "a client does not learn its outcome");
    if (failure == Failure::none) return node_.count_commit(node_.now() - request_start_time_);
    if (!request.rolls_back) node_.count("unacknowledged");
  }

  // The transactions of a status tablet that has permanently lost its quorum hold their locks forever.
  bool is_unrecoverable() const {
    return node_.now() > request_start_time_ + 30s && !shared_.inspector.all_tablets_have_quorum();
  }

  Failure run_attempt(const TransactionRequest& request) {
    Workload::Attempt attempt{.client = index_, .request = request, .invoke_index = ++shared_.event_index};
    shared_.workload.on_invoke(attempt);
    attempt.result = connections_.submit(attempt.request);
    if (attempt.is_unknown() && request.is_idempotent) attempt.result = resolve_unknown_outcome(attempt.request);
    attempt.completion_index = ++shared_.event_index;
    shared_.workload.on_complete(attempt);
    shared_.has_success |= attempt.succeeded();
    return attempt.result.failure;
  }

  // Resends `request` until it commits, or finds its idempotency key because an earlier copy has committed.
  TransactionResult resolve_unknown_outcome(const TransactionRequest& request) {
    constexpr int max_attempt_count = 4;
    for (int count = 0; count < max_attempt_count && !is_unrecoverable(); ++count) {
      const Failure failure = connections_.submit(request).failure;
      node_.sometimes(failure == Failure::duplicate_key, "an idempotency key stops a second transfer");
      if (failure == Failure::none || failure == Failure::duplicate_key) return {};
    }
    return {Failure::unknown};
  }

  Node& node_;
  SharedClientState& shared_;
  const ClientSettings& settings_;
  int index_;
  Connections connections_;
  Duration request_start_time_{};
};

}  // namespace

void add_clients(World& world, Workload& workload, const store::ClusterInspector& inspector, ClientSettings settings) {
  if (settings.load.rate == 0) settings.client_count = std::min(settings.client_count, settings.transaction_count);
  const int count = settings.client_count;
  auto& shared =
      world.make<SharedClientState>(SharedClientState{world, workload, inspector, settings, std::vector<int>(count)});
  world.check_at_end([&world, &shared] {
    if (!shared.has_success) world.mark_vacuous("no transaction succeeded");
  });
  for (int index = 0; index < count; ++index)
    world.add_client(
        fmt::format("client{}", index + 1),
        [&shared, index](Node& node) { node.make<StoreClient>(node, shared, index).run(); },
        settings.topology->make_node_options("client", settings.topology->get_client_region(index)));
}

}  // namespace faultline::scenarios
