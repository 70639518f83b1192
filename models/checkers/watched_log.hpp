#pragma once

#include <faultline/world/world.hpp>

namespace faultline::checkers {

// Watches a log that is never compacted, and detects whether records were lost after they had become durable, as
// `wipe` and `corrupt` cause. Create it with World::make.
template <class Record>
class WatchedLog {
 public:
  template <class Watcher>
  WatchedLog(World& world, NodeId node, std::string_view name, Watcher watcher)
      : world_(world), log_(world.watch_log<Record>(node, name, [this, watcher](const Record& record, LogStage stage) {
          if (stage == LogStage::durable) ++durable_count_;
          watcher(record, stage);
        })) {}

  // Returns true, and counts an evaluation of `durability`, if the log still has every record that became durable.
  // Otherwise the caller must evaluate `durability` on the remaining records.
  bool confirm_no_lost_records() const {
    const bool is_complete = log_.durable_size() == durable_count_;
    if (is_complete) world_.always(is_complete, "durability");
    return is_complete;
  }
  std::span<const Record> get_durable_records() const { return log_.durable(); }

 private:
  World& world_;
  const Log<Record>& log_;
  size_t durable_count_ = 0;
};

}  // namespace faultline::checkers
