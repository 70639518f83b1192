#pragma once

#include <optional>

#include <faultline/models/storage/key.hpp>

namespace faultline::store {

// Work that tablets do on the rows of a scan, so that fewer rows cross the network. This base class only restricts the
// scan to some ranges, and skips the tablets outside them.
class Pushdown : public Counted<Pushdown> {
 public:
  // `ranges` must be nonempty, sorted and disjoint.
  explicit Pushdown(std::vector<KeyRange> ranges) : ranges_(std::move(ranges)) {}
  virtual ~Pushdown() = default;

  // Adds `row` to `page`, or filters it out. Returns false to skip the rest of the row's range.
  virtual bool collect(KeyedRow row, Rows& page) const {
    page.push_back(std::move(row));
    return true;
  }

  // If this is nonzero, a tablet may scan from its last key downward, and reply with only this many rows.
  virtual size_t get_backward_row_count() const { return 0; }
  // For Verb::update: returns the row that replaces `before`, or nothing to reject the update.
  virtual std::optional<Row> update_row(const Row& /*before*/) const { return std::nullopt; }

  KeyRange get_span() const { return {ranges_.front().start, ranges_.back().end}; }
  // Returns the range that contains `key`, else the next range, else an empty one at the end.
  KeyRange find_range(const Key& key) const {
    const auto range = std::ranges::upper_bound(ranges_, key, {}, &KeyRange::end);
    return range != ranges_.end() ? *range : KeyRange{get_span().end, get_span().end};
  }
  // Returns the first key at or after `key` that is in a range, or a key past all ranges.
  Key seek(const Key& key) const { return std::max(key, find_range(key).start); }

  auto fields() const { return std::tuple(ranges_.size()); }
  std::string describe() const { return std::to_string(ranges_.size()) + " range(s)"; }

 private:
  std::vector<KeyRange> ranges_;
};

}  // namespace faultline::store
