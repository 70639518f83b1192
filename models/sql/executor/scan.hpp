#pragma once

#include <faultline/models/sql/executor/access_path.hpp>

namespace faultline::sql {

// Reads a table, directly or through an index.
class ScanNode final : public PlanNode {
 public:
  // Each row satisfies `conditions`. The scan does not recheck those of `path` that are not among them. It takes `lock`
  // on all that it reads.
  ScanNode(TableSource table_source, AccessPath access_path, Expressions conditions,
           store::Lock lock = store::Lock::none);

  // Like `run`, for `ranges` from any number of calls of `path.append_ranges`.
  bool scan_ranges(Execution& execution, std::vector<store::KeyRange> ranges, RowConsumer consume,
                   size_t expected_row_count = SIZE_MAX) const;
  NodeDescription describe() const override;

  // True if tablets can evaluate all of the conditions, on the rows of one relation.
  bool is_fully_pushed() const { return !path.is_point_lookup && pushed_conditions.size() == filter.size(); }
  // Writes the used columns of `stored`, a row of `path.relation`, to `slots`.
  void decode_scanned_row(const store::KeyedRow& stored, Tuple& slots) const;

  const TableSource source;
  const AccessPath path;
  const Expressions filter;
  Expressions pushed_conditions;  // Those of `filter` that the tablets of `path.relation` evaluate.

 private:
  class FilterPushdown;

  bool produce_rows(Execution& execution, RowConsumer consume, size_t expected_row_count) const override;
  bool is_index() const { return path.relation != &source.table->get_primary(); }
  // Removes the fetched part from `ranges`.
  store::Rows fetch_rows(Execution& execution, std::vector<store::KeyRange>& ranges, size_t max_row_count) const;
  store::Rows fetch_table_rows(Execution& execution, std::span<const store::KeyedRow> entries) const;
  void decode_table_row(const store::KeyedRow& stored, Tuple& slots) const;
  bool emit_page(Execution& execution, std::span<const store::KeyedRow> page, RowConsumer consume) const;

  store::Lock lock_;
  size_t decoded_column_count_ = 0;  // No later column is used.
  bool has_storage_filter_ = false;  // Some pushed condition is not implied by the ranges.
};

// Sorts `ranges`, which must be disjoint or equal, and removes duplicates.
void sort_ranges(std::vector<store::KeyRange>& ranges);

}  // namespace faultline::sql
