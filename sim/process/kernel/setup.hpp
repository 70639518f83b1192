#pragma once

#include <faultline/process/process.hpp>

namespace faultline::process {

// Gives `node` the disk that `options.setup` leaves. That program runs once for each simulator process, in a world of
// its own. Throws an InputError if it fails. If it cannot be simulated, `world` ends without a verdict.
void load_setup_result(World& world, NodeId node, const ProcessOptions& options);

}  // namespace faultline::process
