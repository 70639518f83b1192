#pragma once

#include <span>

#include <faultline/models/raft/entry.hpp>

namespace faultline::raft {

// The entries after a compacted prefix, whose last entry is the `base`, and the configurations among them.
class Log {
 public:
  LogId base() const { return base_; }
  LogId last() const { return last_; }
  std::span<const EntryRef> entries() const { return entries_; }

  // Requires base().index < `index` <= last().index.
  const EntryRef& at(Index index) const { return entries_[index - base_.index - 1]; }

  // These require base().index <= `index` <= last().index.
  Term get_term_at(Index index) const {
    if (index == last_.index) return last_.term;
    return index == base_.index ? base_.term : at(index)->term;
  }
  LogId get_id_at(Index index) const { return {get_term_at(index), index}; }
  HybridTime get_time_at(Index index) const { return index == base_.index ? base_time_ : at(index)->time; }
  const Config& get_config_at(Index index) const;
  const Config& config() const { return configs_.back(); }

  bool contains(LogId id) const {
    return id.index >= base_.index && id.index <= last_.index && get_term_at(id.index) == id.term;
  }

  // The last entry, or else the base, with neither a higher index nor a higher term than `bound`.
  LogId find_last_within(LogId bound) const;

  // Truncates the log at the index of `entry`, which must be in (base().index, last().index + 1], and appends it.
  void put(const EntryRef& entry) {
    if (entry->index <= last_.index || entry->as<Config>()) [[unlikely]]
      update_tail(*entry);
    last_ = entry->id();
    entries_.push_back(entry);
  }

  // Makes `config` the current one, although no entry contains it. Only for a planted bug.
  void override_config(const Config& config) { configs_.push_back(config); }

  // Drops the entries up to `index`, which must not exceed last().index.
  void compact(Index index);

  // Empties the log and continues after `snapshot`.
  void reset(const Snapshot& snapshot);

 private:
  // Drops the entries and configurations that `entry` replaces, and records the configuration that it contains.
  void update_tail(const Entry& entry);

  LogId base_;
  LogId last_;
  HybridTime base_time_ = 0;
  PoolVector<EntryRef> entries_;
  PoolVector<Config> configs_{1};  // The one in effect at `base_`, then those in `entries_`.
};

}  // namespace faultline::raft
