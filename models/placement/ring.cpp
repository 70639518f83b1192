#include <algorithm>
#include <cmath>

#include <faultline/base/error.hpp>
#include <faultline/base/text.hpp>
#include <faultline/models/placement/algorithms.hpp>

namespace faultline::placement {
namespace {

constexpr size_t max_ring_points = 5'000'000;

// The points are in a sorted array. An index divides the ring into two equal sectors per point, so that a lookup starts
// near its result and needs no binary search.
class Ring final : public Placement {
 public:
  explicit Ring(const PlacementOptions& options)
      : Placement(options.shards),
        virtual_nodes_(options.virtual_nodes),
        weights_(options.weights),
        node_prefix_(options.node_prefix),
        hash_(options.ring_hash) {
    on_shards_changed();
  }

  uint64_t hash(std::string_view key) const override { return hash_(key); }
  int get_shard_for_hash(uint64_t hash) const override { return points_[find_next_point(hash)].shard; }

  std::vector<int> get_preference_list(uint64_t hash, size_t replicas) const override {
    std::vector<int> list;
    std::vector<bool> listed(shards().back() + 1);
    for (size_t index = find_next_point(hash); list.size() < std::min(replicas, shards().size()); ++index) {
      const int shard = points_[index % points_.size()].shard;
      if (!listed[shard]) list.push_back(shard);
      listed[shard] = true;
    }
    return list;
  }

  size_t get_memory_bytes() const override {
    return points_.size() * sizeof(Point) + sectors_.size() * sizeof(uint32_t);
  }

 private:
  struct Point {
    uint64_t position;
    int shard;

    auto operator<=>(const Point&) const = default;
  };

  size_t find_next_point(uint64_t hash) const {
    size_t index = sectors_[reduce_to_range(hash, sectors_.size())];
    index += points_[index].position < hash ? 1 : 0;  // The common case, without a branch.
    while (points_[index].position < hash) ++index;
    return index;
  }

  size_t count_points(int shard) const {
    const double weight = static_cast<size_t>(shard) < weights_.size() ? weights_[shard] : 1;
    return static_cast<size_t>(std::clamp(std::round(weight * virtual_nodes_), 1.0, max_ring_points + 1.0));
  }

  void on_shards_changed() override {
    size_t total = 0;
    for (const int shard : shards()) total += count_points(shard);
    if (total > max_ring_points)
      throw InputError("a ring holds at most {} points; use fewer shards or virtual nodes",
                       format_thousands(max_ring_points));
    points_.clear();
    for (const int shard : shards())
      for (size_t point = count_points(shard); point-- > 0;)
        points_.push_back({hash_(fmt::format("{}{}#{}", node_prefix_, shard, point)), shard});
    std::ranges::sort(points_);
    // A sentinel point implements the wraparound.
    points_.push_back({UINT64_MAX, points_.front().shard});

    sectors_.resize(2 * total);
    uint32_t index = 0;
    for (size_t sector = 0; sector < sectors_.size(); ++sector) {
      while (reduce_to_range(points_[index].position, sectors_.size()) < sector) ++index;
      sectors_[sector] = index;
    }
  }

  int virtual_nodes_;
  std::vector<double> weights_;
  std::string node_prefix_;
  uint64_t (*hash_)(std::string_view);
  std::vector<Point> points_;
  std::vector<uint32_t> sectors_;  // The index of the first point in or after each sector.
};

}  // namespace

std::unique_ptr<Placement> make_ring(const PlacementOptions& options) { return std::make_unique<Ring>(options); }

}  // namespace faultline::placement
