#include <stdexcept>

#include <faultline/models/cluster/master/tablet_map.hpp>

namespace faultline::master {

void TabletMap::throw_unknown_tablet(TabletId id) {
  throw std::out_of_range("the map has no tablet " + std::to_string(id));
}

TabletMap::Page& TabletMap::get_mutable_page(TabletId id) {
  auto& page = pages_.at(id / page_size);
  if (page->use_count() > 1) page = new Page(*page);
  return *page;
}

TabletId TabletMap::add(TabletInfo tablet) {
  const TabletId id = size_++;
  if (id % page_size == 0) pages_.emplace_back(new Page());
  if (tablet.kind == TabletKind::system) system_tablets_.push_back(id);
  if (tablet.kind == TabletKind::rows && tablet.is_live()) tablets_in_key_order_.push_back(id);
  get_mutable_page(id).tablets.push_back(std::move(tablet));
  return id;
}

size_t TabletMap::find_index(const Key& key) const {
  const auto found =
      std::ranges::partition_point(tablets_in_key_order_, [&](TabletId id) { return (*this)[id].range.end <= key; });
  if (found == tablets_in_key_order_.end() || key < (*this)[*found].range.start)
    throw std::out_of_range("the key " + key.describe() + " is in no table of the cluster");
  return found - tablets_in_key_order_.begin();
}

TabletId TabletMap::find_tablet(const Key& key) const { return tablets_in_key_order_[find_index(key)]; }

bool TabletMap::increment_version() {
  ++version_;
  return true;
}

bool TabletMap::apply(const SetMembers& change) {
  const TabletInfo& tablet = (*this)[change.tablet];
  if (!tablet.is_live() || change.members.id.index <= tablet.members.id.index) return false;
  get_mutable_tablet(change.tablet).members = change.members;
  return increment_version();
}

bool TabletMap::apply(const BeginSplit& change) {
  const TabletInfo parent = (*this)[change.tablet];
  if (parent.state != TabletState::serving || change.key <= parent.range.start || change.key >= parent.range.end)
    return false;
  get_mutable_tablet(change.tablet).state = TabletState::splitting;
  get_mutable_tablet(change.tablet).first_child = size();
  add({TabletKind::rows, TabletState::creating, parent.table, {parent.range.start, change.key}});
  add({TabletKind::rows, TabletState::creating, parent.table, {change.key, parent.range.end}});
  return increment_version();
}

bool TabletMap::apply(const FinishSplit& change) {
  TabletInfo& parent = get_mutable_tablet(change.tablet);
  if (parent.state != TabletState::splitting) return false;
  parent.state = TabletState::split_completed;
  const auto position = tablets_in_key_order_.begin() + static_cast<ptrdiff_t>(find_index(parent.range.start));
  *position = parent.first_child + 1;
  tablets_in_key_order_.insert(position, parent.first_child);
  for (const TabletId child : {parent.first_child, parent.first_child + 1}) {
    get_mutable_tablet(child).state = TabletState::serving;
    get_mutable_tablet(child).members = {change.members.voters, change.members.learners, {0, 1}};
  }
  return increment_version();
}

bool TabletMap::apply(const Decommission& change) {
  if (is_decommissioned(change.server)) return false;
  decommissioned_.push_back(change.server);
  return increment_version();
}

}  // namespace faultline::master
