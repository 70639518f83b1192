// The algorithms that move whole slices: buckets, Redis slots, YugabyteDB hash codes, ranges and a directory.
#include <algorithm>
#include <unordered_map>

#include <boost/crc.hpp>

#include <faultline/base/error.hpp>
#include <faultline/models/placement/algorithms.hpp>
#include <faultline/models/placement/slice_map.hpp>
#include <faultline/models/placement/yb_hash.hpp>

namespace faultline::placement {
namespace {

constexpr size_t redis_slot_count = 16'384;

class SlicedPlacement : public Placement {
 public:
  SlicedPlacement(int shards, size_t slices, Rounding rounding = Rounding::down)
      : Placement(shards), owners_(assign_slices(slices, shards, rounding)) {}

  uint64_t hash(std::string_view key) const override { return hash_text(key) % owners_.size(); }
  int get_shard_for_hash(uint64_t slice) const override { return owners_[slice]; }
  size_t get_memory_bytes() const override { return owners_.size() * sizeof(int); }

 protected:
  void on_shards_changed() override { rebalance_slices(owners_, shards()); }
  size_t get_slice_count() const { return owners_.size(); }

 private:
  SliceMap owners_;
};

template <uint16_t (*get_slice)(std::string_view)>
class HashSlicedPlacement final : public SlicedPlacement {
 public:
  using SlicedPlacement::SlicedPlacement;
  uint64_t hash(std::string_view key) const override { return get_slice(key); }
};

class RangePlacement final : public SlicedPlacement {
 public:
  RangePlacement(int shards, std::vector<std::string> points)
      : SlicedPlacement(shards, points.size() + 1), points_(std::move(points)) {
    if (std::ranges::adjacent_find(points_, std::greater_equal()) != points_.end())
      throw InputError("split points must be in ascending order, without repeats");
  }

  uint64_t hash(std::string_view key) const override {
    return std::ranges::upper_bound(points_, key) - points_.begin();
  }

  size_t get_memory_bytes() const override {
    size_t bytes = SlicedPlacement::get_memory_bytes();
    for (const auto& point : points_) bytes += point.size();
    return bytes;
  }

 private:
  std::vector<std::string> points_;
};

// Each listed key is a slice of its own, numbered after the buckets that take all other keys.
class DirectoryPlacement final : public SlicedPlacement {
 public:
  explicit DirectoryPlacement(const PlacementOptions& options) : SlicedPlacement(options.shards, options.buckets) {
    for (const auto& [key, shard] : options.directory) {
      if (shard < 0 || shard >= options.shards)
        throw InputError("the directory sends '{}' to shard {}, but the shards are 0 to {}", key, shard,
                         options.shards - 1);
      if (!entries_.emplace(key, listed_owners_.size()).second) throw InputError("the directory lists '{}' twice", key);
      listed_owners_.push_back(shard);
    }
  }

  uint64_t hash(std::string_view key) const override {
    const auto entry = entries_.find(key);
    return entry == entries_.end() ? SlicedPlacement::hash(key) : get_slice_count() + entry->second;
  }

  int get_shard_for_hash(uint64_t slice) const override {
    return slice < get_slice_count() ? SlicedPlacement::get_shard_for_hash(slice)
                                     : listed_owners_[slice - get_slice_count()];
  }

  size_t get_memory_bytes() const override {
    size_t bytes = SlicedPlacement::get_memory_bytes();
    for (const auto& [key, index] : entries_) bytes += key.size() + sizeof(index) + sizeof(int);
    return bytes;
  }

 private:
  struct KeyHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  void on_shards_changed() override {
    SlicedPlacement::on_shards_changed();
    rebalance_slices(listed_owners_, shards());
  }

  std::unordered_map<std::string, size_t, KeyHash, std::equal_to<>> entries_;
  SliceMap listed_owners_;
};

std::vector<std::string> make_alphanumeric_pairs() {
  constexpr std::string_view symbols = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  std::vector<std::string> pairs;
  for (const char first : symbols)
    for (const char second : symbols) pairs.push_back({first, second});
  return pairs;
}

}  // namespace

uint16_t crc16(std::string_view bytes) {
  return static_cast<uint16_t>(boost::crc<16, 0x1021, 0, 0, false, false>(bytes.data(), bytes.size()));
}

uint16_t get_redis_slot(std::string_view key) {
  const size_t open = key.find('{');
  const size_t close = key.find('}', open);
  if (close != std::string_view::npos && close > open + 1) key = key.substr(open + 1, close - open - 1);
  return crc16(key) % redis_slot_count;
}

std::unique_ptr<Placement> make_buckets(const PlacementOptions& options) {
  return std::make_unique<SlicedPlacement>(options.shards, options.buckets);
}

std::unique_ptr<Placement> make_redis(const PlacementOptions& options) {
  return std::make_unique<HashSlicedPlacement<get_redis_slot>>(options.shards, redis_slot_count, Rounding::nearest);
}

std::unique_ptr<Placement> make_yb_hash(const PlacementOptions& options) {
  return std::make_unique<HashSlicedPlacement<yb_hash_code>>(options.shards, hash_code_count);
}

std::unique_ptr<Placement> make_range(const PlacementOptions& options) {
  return std::make_unique<RangePlacement>(
      options.shards, options.split_points.empty() ? make_alphanumeric_pairs() : options.split_points);
}

std::unique_ptr<Placement> make_directory(const PlacementOptions& options) {
  return std::make_unique<DirectoryPlacement>(options);
}

}  // namespace faultline::placement
