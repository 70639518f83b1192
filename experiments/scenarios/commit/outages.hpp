#pragma once

#include <faultline/world/scenario.hpp>

namespace faultline::scenarios {

inline Duration read_longest_outage(Parameters& parameters, Duration default_value) {
  return parameters.duration("longest_outage", default_value, 1ms, 24h, "The bound on a random outage's length");
}

// Declares the two points that every commit protocol has on the node that makes its decision. `before` and `after`
// describe them.
inline std::vector<NamedDescription> make_coordinator_points(const char* before, const char* after) {
  return {{"coordinator-before-decision", before}, {"coordinator-after-decision", after}};
}

}  // namespace faultline::scenarios
