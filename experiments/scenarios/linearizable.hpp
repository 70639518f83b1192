#pragma once

#include <faultline/history/check.hpp>
#include <faultline/world/witness.hpp>
#include <faultline/world/world.hpp>

namespace faultline::scenarios {

// The invariant `linearizable`, for a history of registers that start as 0.
inline void check_registers(World& world, const history::History& history) {
  if (history.empty()) return;
  always_valid(world, "linearizable", history, history::check(history, {.workload = "cas-register", .initial = 0}));
}

}  // namespace faultline::scenarios
