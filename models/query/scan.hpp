#pragma once

#include <faultline/models/query/access_path.hpp>
#include <faultline/models/storage/pushdown.hpp>

namespace faultline::query {

// The part of a Select that follows the scan of one relation: filtering, sorting, limiting and aggregation.
class PostProcessor {
 public:
  // Throws an InputError for a column that the relation lacks.
  PostProcessor(const Relation& relation, const Select& plan);

  bool matches(const Record& record) const;
  // NULL sorts last, as it does in keys.
  bool sorts_before(const Record& first, const Record& second) const;
  // Returns what `record` adds to the count and the sum.
  Record get_aggregate_contribution(const Record& record) const;
  // Sorts, limits or aggregates `records`, which must all match.
  std::vector<Record> finish(std::vector<Record> records) const;

  const size_t limit;
  const bool totals;

 private:
  std::vector<std::pair<size_t, Condition>> conditions_;
  std::optional<size_t> ordered_;
  bool descending_;
  std::optional<size_t> summed_;
};

// A Select's pushdown, which each tablet evaluates, and the merge of their replies on the gateway.
class Scan final : public store::Pushdown {
 public:
  // `path` must have at least one range.
  Scan(const Relation& relation, const Select& plan, const AccessPath& path);

  bool collect(store::KeyedRow row, store::Rows& page) const override;
  // If key order is the requested order, tablets are read in turn until there are this many rows.
  size_t get_max_row_count() const { return max_row_count_; }
  std::vector<Record> merge_tablet_replies(const store::Rows& rows) const;

 private:
  bool add_to_top_k(store::KeyedRow row, const Record& record, store::Rows& page) const;

  const Relation& relation_;
  PostProcessor post_processor_;
  bool is_pushed_;
  bool is_ordered_;
  bool first_of_each_;
  size_t max_row_count_ = SIZE_MAX;
};

}  // namespace faultline::query
