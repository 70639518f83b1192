// Inserts with increasing ids, deletes and scans. `no-row-lost-or-doubled`: a scan returns each existing row once.

#include <faultline/experiments/scenarios/store/workloads/workload.hpp>

namespace faultline::scenarios {
namespace {

class InsertsWorkload final : public Workload {
 public:
  InsertsWorkload(World& world, const WorkloadSettings& settings)
      : Workload(world, settings), plan_(make_table_plan(0, 100)) {}

  std::vector<store::TablePlan> get_tables() const override { return {plan_}; }

  TransactionRequest draw_request(Node& client, bool is_first) override {
    const uint64_t style = is_first ? 0 : client.random_below("style", 16);
    if (style == 15) return draw_scan(client);
    TransactionRequest request{.isolation = settings_.isolation,
                               .is_single_row_write = style >= 11,
                               .steps = {{TransactionStep::Kind::write}}};
    store::RowOperations& rows = request.steps.front().operations;
    if ((style == 10 || style == 11) && !deletable_.empty()) {
      std::swap(deletable_[client.random_below("deleted", deletable_.size())], deletable_.back());
      rows.push_back({rows_[deletable_.back()].key, store::Verb::erase});
      deletable_.pop_back();
    } else {
      rows.resize(request.is_single_row_write ? 1 : 2 + style % 2, {{}, store::Verb::insert});
    }
    return request;
  }

  TransactionRequest make_final_read() const override {
    return {.steps = {{.kind = TransactionStep::Kind::scan, .range = plan_.table.all()}}};
  }

  void on_invoke(Attempt& attempt) override {
    for (TransactionStep& step : attempt.request.steps) {
      for (store::RowOperation& row : step.operations) {
        if (row.verb == store::Verb::erase) rows_[get_row_id(row.key)].may_be_deleted = true;
        if (row.verb != store::Verb::insert) continue;
        row.key = plan_.table.key({std::ssize(rows_)});
        row.operand = store::Row::of(std::ssize(rows_));
        ids_.emplace(row.key, rows_.size());
        rows_.push_back({row.key});
      }
    }
  }

  void on_complete(const Attempt& attempt) override {
    for (const TransactionStep& step : attempt.request.steps) {
      if (step.kind == TransactionStep::Kind::scan && attempt.succeeded())
        check_scan(step, attempt.result.rows.front(), attempt.invoke_index);
      for (const store::RowOperation& row : step.operations) {
        const int64_t id = row.verb == store::Verb::insert ? row.operand.number() : get_row_id(row.key);
        if (row.verb == store::Verb::erase) {
          if (attempt.succeeded()) rows_[id].absent_from = attempt.completion_index;
          rows_[id].may_be_deleted = attempt.succeeded() || attempt.is_unknown();
        } else if (attempt.succeeded()) {
          rows_[id].present_from = attempt.completion_index;
          deletable_.push_back(id);
        } else if (!attempt.is_unknown()) {
          rows_[id].absent_from = 0;
        }
      }
    }
  }

  void check(const store::FinalRows& final_rows) override {
    for (RowRecord& record : rows_)
      if (!final_rows.is_known(record.key)) record = {record.key};  // It may now be present or absent.
    check_scan(make_final_read().steps.front(), final_rows.rows, never);
  }

 private:
  static constexpr uint32_t never = UINT32_MAX;

  struct RowRecord {
    store::Key key;
    uint32_t present_from = never;
    uint32_t absent_from = never;
    bool may_be_deleted = false;
  };

  // Starts at a random row, with a limit that keeps the cost of a long run linear.
  TransactionRequest draw_scan(Node& client) const {
    TransactionRequest request = make_final_read();
    request.isolation = settings_.isolation;
    TransactionStep& step = request.steps.front();
    if (!rows_.empty()) step.range.start = rows_[client.random_below("scanned", rows_.size())].key;
    step.max_row_count = 1 + client.random_below("limit", 64);
    return request;
  }

  void check_scan(const TransactionStep& step, const store::Rows& found, uint32_t invoke_index) {
    const auto expect = [&](bool condition, const store::Key& key, const char* problem) {
      world_.always(condition, "no-row-lost-or-doubled",
                    [&] { return fmt::format("a scan {} {}", problem, key.describe()); });
    };
    auto row = found.begin();
    const bool is_truncated = found.size() == step.max_row_count;
    for (auto known = ids_.lower_bound(step.range.start); known != ids_.end() && !(is_truncated && row == found.end());
         ++known) {
      const RowRecord& record = rows_[known->second];
      const bool is_found = row != found.end() && row->key == record.key;
      if (is_found) ++row;
      if (row != found.end()) expect(row->key > record.key, row->key, "returns the duplicate or unknown row");
      expect(is_found || record.present_from >= invoke_index || record.may_be_deleted, record.key,
             "misses the acknowledged row");
      expect(!is_found || record.absent_from >= invoke_index, record.key, "shows the deleted or failed row");
    }
    world_.always(row == found.end() && found.size() <= step.max_row_count, "no-row-lost-or-doubled",
                  "a scan returns an unknown row, or more rows than its limit");
  }

  store::TablePlan plan_;
  std::vector<RowRecord> rows_;  // By id.
  std::map<store::Key, size_t> ids_;
  std::vector<int64_t> deletable_;
};

}  // namespace

std::unique_ptr<Workload> make_inserts_workload(World& world, const WorkloadSettings& settings) {
  return std::make_unique<InsertsWorkload>(world, settings);
}

}  // namespace faultline::scenarios
