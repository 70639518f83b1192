#pragma once

#include <compare>
#include <cstdint>
#include <tuple>

namespace faultline {

// A node's address. It stays the same across restarts and can be put in messages and on disk.
// Nodes are numbered from 0 in the order they were added, so a node can be addressed before it is added.
struct NodeId {
  static constexpr uint32_t none = UINT32_MAX;

  constexpr explicit operator bool() const { return index != none; }
  constexpr auto operator<=>(const NodeId&) const = default;
  auto fields() const { return std::tie(index); }

  uint32_t index = none;
};

}  // namespace faultline
