#include <algorithm>
#include <bit>

#include <faultline/base/hash.hpp>
#include <faultline/experiments/keys/value_counter.hpp>

namespace faultline::keys {
namespace {

size_t get_partition(uint64_t fingerprint) { return fingerprint >> 56; }

// The most frequent of the sampled values.
struct MostFrequentValue {
  const std::string* text = nullptr;
  uint64_t count = 0;

  void observe(const std::string& other, uint64_t other_count) {
    if (other_count > count || (other_count == count && text != nullptr && other < *text))
      *this = {&other, other_count};
  }
};

}  // namespace

CountTable::CountTable(size_t capacity) : slots_(std::bit_ceil(2 * capacity + 1)), capacity_(capacity) {}

size_t CountTable::find_slot(uint64_t fingerprint) const {
  const size_t mask = slots_.size() - 1;
  size_t slot = fingerprint & mask;
  while (slots_[slot].count != 0 && slots_[slot].fingerprint != fingerprint) slot = (slot + 1) & mask;
  return slot;
}

bool CountTable::add(uint64_t fingerprint) {
  Slot& slot = slots_[find_slot(fingerprint)];
  if (slot.count == 0) {
    if (size_ == capacity_) return false;
    slot.fingerprint = fingerprint;
    ++size_;
  }
  top_count_ = std::max(top_count_, ++slot.count);
  return true;
}

void ValueCounter::add(std::string_view value) {
  ++added_;
  const uint64_t fingerprint = hash_text(value);
  if (first_values_.add(fingerprint)) return;
  if (partitions_.empty()) partitions_.resize(partition_count);
  if (get_partition(fingerprint) >= partitions_.size()) return;
  partitions_[get_partition(fingerprint)].push_back(fingerprint);
  ++buffered_count_;
}

void ValueCounter::halve_partitions() {
  for (const size_t kept = (partitions_.size() + 1) / 2; partitions_.size() > kept; partitions_.pop_back())
    buffered_count_ -= partitions_.back().size();
}

ValueCounts ValueCounter::finish(const std::vector<std::string>& sample) const {
  MostFrequentValue top;
  std::vector<std::vector<std::pair<uint64_t, const std::string*>>> sampled_values(partition_count);
  for (const auto& text : sample) {
    const uint64_t fingerprint = hash_text(text);
    if (const uint64_t count = first_values_.count(fingerprint); count > 0)
      top.observe(text, count);
    else
      sampled_values[get_partition(fingerprint)].emplace_back(fingerprint, &text);
  }

  ValueCounts counts{.top_count = first_values_.get_top_count(),
                     .is_estimate = !partitions_.empty() && partitions_.size() < partition_count};
  for (size_t file = 0; file < partitions_.size(); ++file) {
    // One frequent value can make a partition large, so the table starts at twice the mean partition size and grows.
    CountTable table(std::min(partitions_[file].size(), 2 * buffered_count_ / partitions_.size()));
    while (!std::ranges::all_of(partitions_[file], [&](uint64_t fingerprint) { return table.add(fingerprint); }))
      table = CountTable(2 * table.size() + 1);
    counts.distinct += table.size();
    counts.top_count = std::max(counts.top_count, table.get_top_count());
    for (const auto& [fingerprint, text] : sampled_values[file]) top.observe(*text, table.count(fingerprint));
  }
  if (counts.is_estimate) counts.distinct = counts.distinct * partition_count / partitions_.size();
  counts.distinct = std::min(added_, counts.distinct + first_values_.size());

  // For discarded partitions, estimate a value's count from the sample if it has at least `min_sample_count`
  // occurrences.
  constexpr uint64_t min_sample_count = 10;
  for (size_t file = partitions_.size(); file < partition_count; ++file) {
    CountTable table(sampled_values[file].size());
    for (const auto& [fingerprint, text] : sampled_values[file])
      if (table.add(fingerprint) && table.count(fingerprint) >= min_sample_count)
        top.observe(*text, table.count(fingerprint) * added_ / sample.size());
  }
  counts.top_count = std::max(counts.top_count, top.count);
  if (top.text != nullptr && top.count == counts.top_count) counts.top_value = *top.text;
  return counts;
}

}  // namespace faultline::keys
