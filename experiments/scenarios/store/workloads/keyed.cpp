// Transactions that read and append to, or read and overwrite, a few keys. `fresh-reads`: a read observes every write
// that was acknowledged before it began.

#include <faultline/experiments/scenarios/store/workloads/workload.hpp>

namespace faultline::scenarios {
namespace {

class KeyedWorkload final : public Workload {
 public:
  KeyedWorkload(World& world, const WorkloadSettings& settings, bool is_append)
      : Workload(world, settings), is_append_(is_append), plan_(make_table_plan(0, 4 * settings.key_count)) {
    for (int slot = 0; slot < settings.key_count; ++slot) active_key_ids_.push_back(add_key());
  }

  std::vector<store::TablePlan> get_tables() const override { return {plan_}; }

  TransactionRequest draw_request(Node& client, bool is_first) override {
    TransactionRequest request{settings_.isolation};
    request.is_single_row_write = !is_first && client.random_below("style", 8) == 7;
    const uint64_t statements = is_first || request.is_single_row_write ? 1 : 1 + client.random_below("statements", 3);
    while (request.steps.size() < statements) {
      const bool writes = is_first || request.is_single_row_write || client.random_below("reads", 5) < 3;
      const uint64_t width = request.is_single_row_write ? 1 : is_first ? 3 : 1 + client.random_below("width", 3);
      TransactionStep& step = request.steps.emplace_back(
          TransactionStep{writes ? TransactionStep::Kind::write : TransactionStep::Kind::read});
      const uint64_t first = client.random_below("key", active_key_ids_.size());
      for (size_t index = 0; index < std::min(width, active_key_ids_.size()); ++index)
        step.operations.push_back(
            {use_key((first + index) % active_key_ids_.size(), writes), !writes      ? store::Verb::read
                                                                        : is_append_ ? store::Verb::append
                                                                                     : store::Verb::put});
    }
    return request;
  }

  TransactionRequest make_final_read() const override {
    TransactionRequest request{.steps = {{}}};
    for (const int64_t id : active_key_ids_) request.steps.front().operations.push_back({keys_[id].key});
    return request;
  }

  void on_invoke(Attempt& attempt) override {
    for (TransactionStep& step : attempt.request.steps) {
      for (store::RowOperation& row : step.operations) {
        if (row.verb == store::Verb::read) continue;
        row.operand = store::Row::of(std::ssize(writes_));
        writes_.push_back({attempt.invoke_index});
      }
    }
    attempt.operation = history_.invoke(attempt.client, history::call::txn(make_history_steps(attempt)), world_.now());
  }

  void on_complete(const Attempt& attempt) override {
    if (!attempt.succeeded()) return record_completion(attempt);
    record_completion(attempt, make_history_steps(attempt));
    for (const TransactionStep& step : attempt.request.steps) {
      for (const store::RowOperation& row : step.operations) {
        if (row.verb == store::Verb::read) continue;
        writes_[row.operand.number()].acknowledged = attempt.completion_index;
        keys_[get_row_id(row.key)].acknowledged.push_back(row.operand.number());
      }
    }
  }

  void check(const store::FinalRows& final_rows) override {
    check_history({.workload = is_append_ ? "list-append" : "rw-register", .model = settings_.model});
    for (size_t id = 0; id < keys_.size(); ++id) {
      if (!final_rows.is_known(keys_[id].key)) continue;
      const std::vector<int64_t> values = find_row(final_rows.rows, keys_[id].key).numbers();
      check_acknowledged_writes(static_cast<int64_t>(id), values, never, "acknowledged-writes-last");
      world_.always(std::set(values.begin(), values.end()).size() == values.size(), "applies-once",
                    "key {} holds a value twice", id);
    }
  }

 private:
  static constexpr uint32_t never = UINT32_MAX;

  struct KeyRecord {
    store::Key key;
    int write_count = 0;
    PoolVector<int64_t> acknowledged;
  };
  struct WriteRecord {
    uint32_t invoke_index = 0;
    uint32_t acknowledged = never;
  };

  int64_t add_key() {
    keys_.push_back({plan_.table.key({std::ssize(keys_)})});
    return std::ssize(keys_) - 1;
  }

  // Keys are retired so that lists stay short.
  store::Key use_key(size_t slot, bool writes) {
    constexpr int writes_per_key = 12;
    if (keys_[active_key_ids_[slot]].write_count >= writes_per_key && writes) active_key_ids_[slot] = add_key();
    keys_[active_key_ids_[slot]].write_count += writes ? 1 : 0;
    return keys_[active_key_ids_[slot]].key;
  }

  // If `attempt` has a result, fills in the reads and checks them.
  std::vector<history::Value> make_history_steps(const Attempt& attempt) {
    std::vector<history::Value> steps;
    steps.reserve(3 * attempt.request.steps.size());
    auto found = attempt.result.rows.begin();
    for (const TransactionStep& step : attempt.request.steps) {
      const bool has_rows = step.kind == TransactionStep::Kind::read && found != attempt.result.rows.end();
      for (const store::RowOperation& row : step.operations) {
        const int64_t id = get_row_id(row.key);
        if (row.verb != store::Verb::read) {
          steps.push_back((is_append_ ? history::step::append : history::step::write)(id, row.operand.number()));
          continue;
        }
        const std::vector<int64_t> observed = has_rows ? find_row(*found, row.key).numbers() : std::vector<int64_t>();
        if (has_rows) check_acknowledged_writes(id, observed, attempt.invoke_index, "fresh-reads");
        steps.push_back(history::step::read(id, observed.empty() ? history::Value()
                                                : is_append_     ? history::Value(observed)
                                                                 : observed.front()));
      }
      if (has_rows) ++found;
    }
    return steps;
  }

  // A register may hold any value except one that was acknowledged before the missing write was invoked.
  void check_acknowledged_writes(int64_t id, const std::vector<int64_t>& observed, uint32_t invoke_index,
                                 Label invariant) {
    for (const int64_t value : keys_[id].acknowledged) {
      if (writes_[value].acknowledged >= invoke_index) break;
      const bool is_observed =
          is_append_ ? std::ranges::contains(observed, value)
                     : !observed.empty() && writes_[observed.front()].acknowledged > writes_[value].invoke_index;
      world_.always(is_observed, invariant, [&] {
        return fmt::format("key {} is {} although the write of {} had been acknowledged", id, to_text(observed), value);
      });
    }
  }

  bool is_append_;
  store::TablePlan plan_;
  std::vector<KeyRecord> keys_;
  std::vector<int64_t> active_key_ids_;
  std::vector<WriteRecord> writes_;  // By the value written.
};

}  // namespace

std::unique_ptr<Workload> make_list_append_workload(World& world, const WorkloadSettings& settings) {
  return std::make_unique<KeyedWorkload>(world, settings, true);
}

std::unique_ptr<Workload> make_register_workload(World& world, const WorkloadSettings& settings) {
  return std::make_unique<KeyedWorkload>(world, settings, false);
}

}  // namespace faultline::scenarios
