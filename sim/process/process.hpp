#pragma once

// Unmodified Linux programs as nodes, clients and checks. Link faultline::process. See docs/programs.md.

#include <map>
#include <string>
#include <vector>

#include <faultline/world/world.hpp>

namespace faultline {

// A named point of a program, for `at:NAME` in a schedule and for random faults. Set `output` or `sends`.
struct ProcessPoint {
  std::string name;
  std::string output;  // The point is reached after each printed line that contains this text.
  std::string sends;   // The point is reached after each write to a socket that contains these bytes.
};

// The argument of World::add_process, World::add_process_client and World::add_process_check.
struct ProcessOptions {
  // The program and its arguments. It starts at boot and after each restart. A name without a slash is found in PATH.
  std::vector<std::string> command;
  // Runs once, on the empty disk and without faults. Every run starts from the disk that it leaves.
  std::vector<std::string> setup;
  // Added to a fixed environment. Nothing is inherited from the environment of the simulator.
  std::map<std::string, std::string> environment;
  std::string working_directory;  // By default that of the simulator.
  std::vector<ProcessPoint> points;
  NodeOptions node;
  bool traces_syscalls = false;  // Adds each syscall to the trace.
};

namespace process {
// Runs `options.setup` for the node `name` now, unless this process has done so. Workers that fork later share the
// result. Throws an InputError if the program fails.
void prepare_setup(const std::string& name, const ProcessOptions& options, const Limits& limits = {});
}  // namespace process

}  // namespace faultline
