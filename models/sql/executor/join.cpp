#include <unordered_map>

#include <faultline/models/sql/executor/nodes.hpp>

namespace faultline::sql {
namespace {

// Shows the buffering of a join's inner rows in EXPLAIN.
class BufferNode final : public PlanNode {
 public:
  BufferNode(PlanPointer child, const char* title) : child_(std::move(child)), title_(title) {
    output_slots = child_->output_slots;
  }
  NodeDescription describe() const override { return {title_, {}, {child_.get()}}; }

 private:
  bool produce_rows(Execution& execution, RowConsumer consume, size_t /*expected_row_count*/) const override {
    return child_->run(execution, consume);
  }

  PlanPointer child_;
  const char* title_;
};

class JoinNode final : public PlanNode {
 public:
  explicit JoinNode(Join join) : join_(std::move(join)) {
    output_slots = join_.outer->output_slots;
    output_slots.append_range(join_.inner->output_slots);
    if (buffers_inner_rows())
      join_.inner = std::make_shared<BufferNode>(join_.inner, join_.inner_keys.empty() ? "Materialize" : "Hash");
  }

  NodeDescription describe() const override {
    const bool is_batched = join_.method == Join::Method::batched_nested_loop;
    const bool is_hash = buffers_inner_rows() && !join_.inner_keys.empty();
    NodeDescription description{is_batched ? "YB Batched Nested Loop"
                                : is_hash  ? "Hash"
                                           : "Nested Loop",
                                {},
                                {join_.outer.get(), join_.inner.get()}};
    description.title += join_.is_left ? " Left Join" : is_batched || is_hash ? " Join" : "";
    Expressions filter = is_hash ? Expressions() : join_.key_conditions;
    filter.append_range(join_.filter);
    if (is_hash) description.add_conditions("Hash Cond", join_.key_conditions);
    description.add_conditions("Join Filter", filter);
    return description;
  }

 private:
  struct InnerRows {
    RowBuffer rows;
    std::unordered_map<std::string, std::vector<size_t>> rows_by_key;
    std::string key;
  };

  bool buffers_inner_rows() const {
    return join_.method == Join::Method::hash || join_.method == Join::Method::cached_hash;
  }

  bool produce_rows(Execution& execution, RowConsumer consume, size_t expected_row_count) const override {
    if (join_.method == Join::Method::batched_nested_loop) return join_batches(execution, consume, expected_row_count);
    if (join_.method == Join::Method::nested_loop)
      return join_.outer->run(execution, [&] { return look_up_row(execution, consume); }, expected_row_count);
    std::any local_rows;
    std::any& inner = join_.method == Join::Method::cached_hash ? execution.cached_results[this] : local_rows;
    const auto probe = [&] {
      if (!inner.has_value()) inner = read_inner_rows(execution);
      return emit_matches(execution, std::any_cast<InnerRows&>(inner), consume);
    };
    return join_.outer->run(execution, probe, expected_row_count);
  }

  InnerRows read_inner_rows(Execution& execution) const {
    InnerRows inner{RowBuffer(join_.inner->output_slots)};
    join_.inner->run(execution, [&] { return add_inner_row(execution, inner); });
    return inner;
  }

  bool look_up_row(Execution& execution, RowConsumer consume) const {
    bool has_match = false;
    const auto emit_if_matching = [&] {
      if (!execution.satisfies_all(join_.filter)) return true;
      has_match = true;
      return consume();
    };
    return join_.inner->run(execution, emit_if_matching) && (has_match || emit_unmatched(execution, consume));
  }

  bool join_batches(Execution& execution, RowConsumer consume, size_t expected_row_count) const {
    const auto& scan = static_cast<const ScanNode&>(*join_.inner);
    NodeStats& scan_stats = execution.get_stats(scan);
    RowBuffer batch(join_.outer->output_slots);
    std::vector<store::KeyRange> ranges;
    const auto join_batch = [&] {
      InnerRows inner{RowBuffer(scan.output_slots)};
      ++scan_stats.loop_count;
      scan.scan_ranges(execution, std::exchange(ranges, {}), [&] { return add_inner_row(execution, inner); });
      scan_stats.row_count += static_cast<int64_t>(inner.rows.size());
      for (size_t row = 0; row < batch.size(); ++row) {
        batch.restore(row, execution);
        if (!emit_matches(execution, inner, consume)) return false;
      }
      batch.clear();
      return true;
    };
    // The last row of a batch is restored last, so the outer node finds its slots as it left them.
    size_t batch_size = std::min(expected_row_count, execution.settings.join_batch_size);
    const auto add_outer_row = [&] {
      batch.append(execution);
      scan.path.append_ranges(execution.context, ranges);
      if (batch.size() < batch_size) return true;
      batch_size = execution.settings.join_batch_size;
      return join_batch();
    };
    return join_.outer->run(execution, add_outer_row, expected_row_count) && (batch.size() == 0 || join_batch());
  }

  bool add_inner_row(const Execution& execution, InnerRows& inner) const {
    if (!encode_values(join_.inner_keys, execution.context, inner.key)) return true;
    inner.rows_by_key[inner.key].push_back(inner.rows.size());
    inner.rows.append(execution);
    return true;
  }

  bool emit_matches(Execution& execution, InnerRows& inner, RowConsumer consume) const {
    encode_values(join_.outer_keys, execution.context, inner.key);
    bool has_match = false;
    if (const auto candidates = inner.rows_by_key.find(inner.key); candidates != inner.rows_by_key.end()) {
      for (const size_t row : candidates->second) {
        inner.rows.restore(row, execution);
        if (!execution.satisfies_all(join_.filter)) continue;
        has_match = true;
        if (!consume()) return false;
      }
    }
    return has_match || emit_unmatched(execution, consume);
  }

  bool emit_unmatched(Execution& execution, RowConsumer consume) const {
    if (!join_.is_left) return true;
    for (const int slot : join_.inner->output_slots) execution.slots[slot] = {};
    return consume();
  }

  Join join_;
};

}  // namespace

PlanPointer make_join_node(Join join) { return std::make_shared<JoinNode>(std::move(join)); }

}  // namespace faultline::sql
