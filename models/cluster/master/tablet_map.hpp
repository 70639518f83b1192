#pragma once

#include <variant>
#include <vector>

#include <faultline/models/raft/types.hpp>
#include <faultline/models/storage/ids.hpp>
#include <faultline/models/storage/key.hpp>

namespace faultline::master {

using store::Key;
using store::KeyRange;
using store::TabletId;

// The Raft group that holds the map itself.
inline constexpr TabletId master_tablet = 0;

enum class TabletKind : uint8_t { master, system, rows };

enum class TabletState : uint8_t {
  serving,
  splitting,        // Its children have ids; the tablet may or may not have logged the split.
  split_completed,  // Its children serve its keys. The entry is kept, so that an old id still resolves to them.
  creating,
};

struct TabletInfo {
  bool is_live() const { return state == TabletState::serving || state == TabletState::splitting; }

  TabletKind kind = TabletKind::rows;
  TabletState state = TabletState::serving;
  int table = 0;
  KeyRange range;
  raft::Config members;      // As last reported. The group's own log is authoritative.
  TabletId first_child = 0;  // The second child has the next id.
};

// The entries of the master's log. A duplicate or stale one has no effect.
struct SetMembers {
  TabletId tablet = 0;
  raft::Config members;
};
struct BeginSplit {
  TabletId tablet = 0;
  Key key;
};
struct FinishSplit {
  TabletId tablet = 0;
  raft::Config members;  // The children's initial configuration.
};
struct Decommission {
  NodeId server;
};
using MapChange = std::variant<SetMembers, BeginSplit, FinishSplit, Decommission>;

// Maps keys to tablets, and tablets to replicas. Gateways cache a copy.
class TabletMap : public store::Counted<TabletMap> {
 public:
  // Ids start at 0. Row tablets must be added in key order.
  TabletId add(TabletInfo tablet);
  // These return whether the map changed.
  bool apply(const SetMembers& change);
  bool apply(const BeginSplit& change);
  bool apply(const FinishSplit& change);
  bool apply(const Decommission& change);

  // Throws std::out_of_range unless `id` is below size().
  const TabletInfo& operator[](TabletId id) const {
    if (id >= size_) throw_unknown_tablet(id);
    return pages_[id / page_size]->tablets[id % page_size];
  }
  TabletId size() const { return size_; }
  // The live row tablets.
  const std::vector<TabletId>& get_tablets_in_key_order() const { return tablets_in_key_order_; }
  const std::vector<TabletId>& get_system_tablets() const { return system_tablets_; }
  // Throws std::out_of_range if the key is in no table.
  TabletId find_tablet(const Key& key) const;
  bool is_decommissioned(NodeId server) const { return std::ranges::contains(decommissioned_, server); }

  uint64_t version() const { return version_; }
  auto fields() const { return std::tie(version_); }

 private:
  // Versions of the map share their pages, with copy on write.
  static constexpr TabletId page_size = 64;
  struct Page : store::Counted<Page> {
    std::vector<TabletInfo> tablets;
  };

  [[noreturn]] static void throw_unknown_tablet(TabletId id);
  Page& get_mutable_page(TabletId id);
  TabletInfo& get_mutable_tablet(TabletId id) { return get_mutable_page(id).tablets[id % page_size]; }
  size_t find_index(const Key& key) const;
  bool increment_version();

  uint64_t version_ = 1;
  TabletId size_ = 0;
  std::vector<boost::intrusive_ptr<Page>> pages_;
  std::vector<TabletId> tablets_in_key_order_;
  std::vector<TabletId> system_tablets_;
  std::vector<NodeId> decommissioned_;
};

using SharedMap = store::Shared<TabletMap>;

}  // namespace faultline::master
