#pragma once

#include <faultline/process/process.hpp>

#include "support/program.hpp"

namespace faultline::test {

// The path of a program that tests/sim/process/guests builds.
inline std::string get_guest_path(const std::string& name) { return FAULTLINE_GUEST_DIRECTORY "/" + name; }

struct GuestRun {
  RunResult result;
  std::string output;  // The lines that the programs printed.
};

inline GuestRun run_guests(const Setup& setup, uint64_t seed = 1) {
  Trace trace;
  GuestRun run{simulate(setup, {.seed = seed, .instruments = {.trace = &trace}})};
  for (const TraceRecord& record : trace.records)
    if (record.kind == TraceKind::note && record.name == "output") run.output += record.text + "\n";
  return run;
}

// Runs `command` as the only client, named "app", without faults.
inline GuestRun run_guest(const std::vector<std::string>& command, uint64_t seed = 1) {
  return run_guests([&](World& world) { world.add_process_client("app", {.command = command}); }, seed);
}

}  // namespace faultline::test
