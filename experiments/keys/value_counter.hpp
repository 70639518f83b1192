#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace faultline::keys {

struct ValueCounts {
  uint64_t distinct = 0;
  uint64_t top_count = 0;
  std::optional<std::string> top_value;  // The smallest on a tie; unset if it is not in the sample.
  bool is_estimate = false;
};

// A fixed-capacity open-addressing table from fingerprints to counts.
class CountTable {
 public:
  explicit CountTable(size_t capacity);

  // Increments the count of `fingerprint`. Returns false if it is absent and the table is full.
  bool add(uint64_t fingerprint);
  uint64_t count(uint64_t fingerprint) const { return slots_[find_slot(fingerprint)].count; }
  size_t size() const { return size_; }
  uint64_t get_top_count() const { return top_count_; }

 private:
  struct Slot {
    uint64_t fingerprint;
    uint64_t count;
  };
  size_t find_slot(uint64_t fingerprint) const;

  std::vector<Slot> slots_;
  size_t capacity_;
  size_t size_ = 0;
  uint64_t top_count_ = 0;
};

// Counts a column's values by their 64-bit fingerprints. One large hash table would miss the cache on every row, so
// only the first 1,024 distinct values are counted immediately. The others are radix-partitioned by their top byte, and
// finish() counts each partition.
class ValueCounter {
 public:
  void add(std::string_view value);

  size_t get_buffered_count() const { return buffered_count_; }
  // Discards half of the partitions to free memory. The counts become estimates.
  void halve_partitions();

  // `sample` must be a uniform sample of the added values. It supplies the text of the most frequent value.
  ValueCounts finish(const std::vector<std::string>& sample) const;

 private:
  static constexpr size_t partition_count = 256;

  CountTable first_values_{1024};
  std::vector<std::deque<uint64_t>> partitions_;  // Excludes the discarded partitions.
  uint64_t added_ = 0;
  size_t buffered_count_ = 0;
};

}  // namespace faultline::keys
