#pragma once

#include <faultline/base/parameters.hpp>
#include <faultline/models/raft/host.hpp>

namespace faultline::scenarios {

inline uint32_t read_min_groups_to_quiesce(Parameters& parameters) {
  return parameters.count("min_groups_to_quiesce", static_cast<int>(raft::HostOptions().min_groups_to_quiesce), 1,
                          1'000'000, "A server with this many Raft groups merges the heartbeats of idle ones");
}

}  // namespace faultline::scenarios
