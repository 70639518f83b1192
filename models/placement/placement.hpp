#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <faultline/base/hash.hpp>

namespace faultline::placement {

inline constexpr int max_shards = 10'000;

// Maps keys to shards, and updates the mapping when shards are added or removed. Shard ids start at 0 and are stable.
class Placement {
 public:
  explicit Placement(int shards);
  virtual ~Placement() = default;

  // Returns the routing value of `key`: a 64-bit hash, or the index of its slot, bucket or range.
  virtual uint64_t hash(std::string_view key) const { return hash_text(key); }
  virtual int get_shard_for_hash(uint64_t hash) const = 0;
  int get_shard_for_key(std::string_view key) const { return get_shard_for_hash(hash(key)); }

  // Returns up to `replicas` distinct shards for `hash`, the owner first. The default is the owner and its successors.
  virtual std::vector<int> get_preference_list(uint64_t hash, size_t replicas) const;

  // In ascending order.
  const std::vector<int>& shards() const { return shards_; }
  // Appends new shards or removes the last ones until there are `count`, and then rebalances once.
  void resize(int count);
  // Throws an InputError if `shard` is unknown, is the only shard, or cannot be removed under this algorithm.
  void remove_shard(int shard);

  // The size of the lookup tables.
  virtual size_t get_memory_bytes() const { return 0; }

 protected:
  // Rebuilds the lookup tables after shards() has changed.
  virtual void on_shards_changed() {}
  virtual void check_removable(int /*shard*/) const {}

 private:
  std::vector<int> shards_;
  int next_shard_;
};

struct PlacementOptions {
  int shards = 8;

  // For `ring`. Shard 3 has its points at the hashes of "node-3#0", "node-3#1" and so on.
  int virtual_nodes = 200;
  std::vector<double> weights;  // Scale the virtual node counts of the first shards; the default is 1.
  std::string node_prefix = "node-";
  uint64_t (*ring_hash)(std::string_view) = hash_text;

  // For `buckets`, and for the keys that a `directory` does not list.
  int buckets = 1024;
  // For `range`: the first key of each range but the first, ascending. By default, every pair of digits and letters.
  std::vector<std::string> split_points;
  // For `directory`: keys and their shards.
  std::vector<std::pair<std::string, int>> directory;
};

struct Algorithm {
  std::string name;
  std::unique_ptr<Placement> (*make)(const PlacementOptions&);
};

const std::vector<Algorithm>& get_algorithms();

// Throws an InputError if `algorithm` is unknown or `options` are invalid for it.
std::unique_ptr<Placement> make_placement(std::string_view algorithm, const PlacementOptions& options);

}  // namespace faultline::placement
