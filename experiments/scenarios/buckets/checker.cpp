#include <faultline/experiments/scenarios/buckets/checker.hpp>
#include <faultline/experiments/scenarios/linearizable.hpp>

namespace faultline::scenarios {

using buckets::Phase;

BucketChecker::BucketChecker(World& world, const buckets::Settings& settings, const std::vector<NodeId>& servers)
    : world_(world), settings_(settings), map_(settings) {
  for (const NodeId server : servers) {
    stores_.emplace_back(settings, server);
    const auto& log =
        world.make<ShardLog>(world, server, buckets::shard_log, [this, server](const auto& record, LogStage stage) {
          if (stage == LogStage::durable) on_log_record(server, record);
        });
    world.check_at_end([this, server, &log] { check_rows_are_durable(server, log); });
  }
  const auto& log = world.make<DirectoryLog>(world, settings.directory, buckets::directory_log,
                                             [this](const auto& record, LogStage stage) {
                                               if (stage == LogStage::durable) map_.apply(record);
                                             });
  world.check_at_end([this, &log] { check_map_is_durable(log); });
  world.eventually(
      "balanced", [this] { return !map_.current_move && map_.target.version >= acknowledged_resize && is_balanced(); },
      {},
      [this] {
        return std::vector{map_.current_move ? get_requirement(map_.current_move->to.bucket)
                                             : Quorum::node(settings_.directory)};
      });
  world.check_at_end([this] {
    check_coverage();
    check_registers(world_, history);
  });
}

Quorum BucketChecker::get_requirement(buckets::BucketId bucket) const {
  std::vector<NodeId> nodes{settings_.directory, map_.placements[bucket].owner};
  if (const auto& move = map_.current_move; move && move->to.bucket == bucket)
    nodes.append_range(std::array{move->from, move->to.owner});
  return Quorum::all_of(nodes);
}

void BucketChecker::on_log_record(NodeId server, const buckets::ShardRecord& record) {
  stores_[server.index].apply(record);
  const auto* order = std::get_if<buckets::Order>(&record);
  if (order && order->command == buckets::Command::activate) check_cutover(server, order->bucket);
}

void BucketChecker::check_cutover(NodeId target, buckets::BucketId bucket) {
  const auto owners =
      std::ranges::count_if(stores_, [&](const auto& server) { return server[bucket].phase == Phase::serving; });
  world_.always(owners == 1, "one-serving-owner", "{} servers serve bucket {} at once", owners, bucket);
  const NodeId source = map_.placements[bucket].owner;
  world_.always(stores_[target.index][bucket].rows == stores_[source.index][bucket].rows, "no-row-lost",
                "{} takes over bucket {} with other rows than {} has", world_.name_of(target), bucket,
                world_.name_of(source));
}

bool BucketChecker::is_balanced() const {
  const size_t min_load = map_.placements.size() / map_.target.servers.size();
  size_t placed = 0;
  for (const NodeId server : map_.target.servers) {
    const size_t load = std::ranges::count(map_.placements, server, &buckets::Placement::owner);
    if (load != min_load && load != min_load + 1) return false;
    placed += load;
  }
  return placed == map_.placements.size();
}

void BucketChecker::check_rows_are_durable(NodeId server, const ShardLog& log) {
  if (log.confirm_no_lost_records()) return;
  buckets::BucketStore recovered(settings_, server);
  for (const buckets::ShardRecord& record : log.get_durable_records()) recovered.apply(record);
  for (const buckets::Placement& placement : map_.placements) {
    const buckets::Bucket& expected = stores_[server.index][placement.bucket];
    if (placement.owner != server && expected.phase != Phase::serving) continue;
    for (const buckets::Row& row : expected.rows)
      world_.always(recovered[placement.bucket].get_value(row.key) == row.value, "durability",
                    "the value {} of key {} is no longer on the disk of {}", row.value, row.key,
                    world_.name_of(server));
  }
}

void BucketChecker::check_map_is_durable(const DirectoryLog& log) {
  if (log.confirm_no_lost_records()) return;
  buckets::BucketMap recovered(settings_);
  for (const buckets::DirectoryRecord& record : log.get_durable_records()) recovered.apply(record);
  for (const buckets::Placement& expected : map_.placements)
    world_.always(recovered.placements[expected.bucket].owner == expected.owner, "durability",
                  "the directory's disk no longer maps bucket {} to {}", expected.bucket,
                  world_.name_of(expected.owner));
}

void BucketChecker::check_coverage() {
  for (const buckets::Placement& placement : map_.placements) {
    if (map_.current_move && map_.current_move->to.bucket == placement.bucket) continue;
    for (uint32_t server = 0; server < stores_.size(); ++server) {
      const buckets::Bucket& bucket = stores_[server][placement.bucket];
      const bool owner = server == placement.owner.index;
      world_.always(owner == (bucket.phase == Phase::serving), "covered-once",
                    "the map and {} disagree on who serves bucket {}", world_.name_of({server}), placement.bucket);
      world_.always(owner || bucket.rows.empty(), "no-row-doubled", "{} still has rows of bucket {}",
                    world_.name_of({server}), placement.bucket);
    }
  }
}

}  // namespace faultline::scenarios
