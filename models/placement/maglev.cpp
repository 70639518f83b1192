#include <faultline/models/placement/algorithms.hpp>

namespace faultline::placement {
namespace {

class Maglev final : public Placement {
 public:
  explicit Maglev(int shards) : Placement(shards) { on_shards_changed(); }

  int get_shard_for_hash(uint64_t hash) const override { return table_[hash % table_size]; }
  size_t get_memory_bytes() const override { return table_.size() * sizeof(int); }

 private:
  static constexpr size_t table_size = 65'537;  // The paper's default.

  void on_shards_changed() override {
    std::vector<MaglevBackend> backends;
    for (const int shard : shards()) {
      SplitMix64 draws(mix64(shard));
      backends.push_back({.id = shard, .offset = draws.below(table_size), .skip = 1 + draws.below(table_size - 1)});
    }
    table_ = build_maglev_table(std::move(backends), table_size);
  }

  std::vector<int> table_;
};

}  // namespace

std::vector<int> build_maglev_table(std::vector<MaglevBackend> backends, size_t size) {
  constexpr int unclaimed = -1;
  std::vector<int> table(size, unclaimed);
  for (size_t turn = 0; turn < size; ++turn) {
    auto& [id, slot, skip] = backends[turn % backends.size()];
    while (table[slot] != unclaimed) slot = (slot + skip) % size;
    table[slot] = id;
  }
  return table;
}

std::unique_ptr<Placement> make_maglev(const PlacementOptions& options) {
  return std::make_unique<Maglev>(options.shards);
}

}  // namespace faultline::placement
