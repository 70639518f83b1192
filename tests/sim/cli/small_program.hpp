#pragma once

// A user's program on faultline::main, which the tests run in a forked process.

#include <thread>

#include <faultline/base/text.hpp>
#include <faultline/faultline.hpp>

#include "support/program.hpp"

namespace faultline::test {

struct Put {
  using Reply = int;
  int value;
};

// A server that counts ten requests. The parameter `defect` selects what is wrong with the world.
inline Setup prepare_counter(Parameters& parameters) {
  const std::string defect = parameters.text("defect", "none", "What is wrong");
  return [defect](World& world) {
    const NodeId server = world.add_node("server1",
                                         [](Node& node) {
                                           auto& log = node.disk().open_log<int>("values");
                                           node.serve([&](Put put) {
                                             if (!std::ranges::contains(log, put.value)) log.append(put.value);
                                             if (!node.bug("no-sync")) node.exit_unless_ok(log.sync());
                                             node.point("stored");
                                             return static_cast<int>(log.size());
                                           });
                                         },
                                         {.role = "replica"});
    world.faults().random();
    const bool is_rare = world.draw("rare", 0, 39) == 39;
    if (defect == "waiver") world.on_finish([&world] { world.waive("row-check", 2); });
    if (defect == "vacuous" || (defect == "rarely-vacuous" && is_rare) || (defect == "mostly-vacuous" && !is_rare))
      world.mark_vacuous("no read succeeded");
    world.add_client("client1", [=](Node& node) {
      for (int value = 1; value <= 10; ++value) {
        const int count = node.call_until_answered(server, Put{value});
        if (defect != "unchecked") node.always(count == value, "max_count matches");
      }
      while (is_rare && defect == "spin") node.sleep(1ns), node.progress();
      if (is_rare && defect == "block") std::this_thread::sleep_for(1h);
    });
  };
}

inline Scenario make_counter_scenario() {
  return {.name = "counter",
          .prepare = prepare_counter,
          .points = {{"unreachable"}},
          .bugs = {{"no-sync"}},
          .default_runs = 100};
}

inline int run_counter_main(int argc, const char* const* argv) {
  return faultline::main(argc, argv, {make_counter_scenario()});
}

// `command_line` is split at spaces. Leading NAME=VALUE words set environment variables.
inline ProgramResult run_program(const TemporaryDirectory& directory, const std::string& command_line,
                                 int (*run_main)(int, const char* const*) = run_counter_main) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    std::filesystem::current_path(directory.root());
    if (std::freopen(".out", "w", stdout) == nullptr || std::freopen(".err", "w", stderr) == nullptr) _exit(100);
    std::vector<const char*> arguments{"program"};
    for (const std::string_view word : split(command_line, " ")) {
      char* text = strndup(word.data(), word.size());
      arguments.size() == 1 && word.contains('=') ? void(putenv(text)) : arguments.push_back(text);
    }
    const int status = run_main(static_cast<int>(arguments.size()), arguments.data());
    std::fflush(nullptr);
    _exit(status);
  }
  int status = 0;
  waitpid(child, &status, 0);
  ProgramResult result{WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_text_file(directory.path(".out")),
                       read_text_file(directory.path(".err"))};
  UNSCOPED_INFO(command_line << "\n" << result.out.substr(0, 2000) << result.err);
  return result;
}

inline ProgramResult run_program(const std::string& command_line) {
  return run_program(TemporaryDirectory(), command_line);
}

// Returns the path, relative to `directory`, of an unshrunk failure.
inline std::string save_failure(const TemporaryDirectory& directory) {
  return run_program(directory, "sweep counter --bug no-sync --runs 1000 --jobs 1 --no-shrink --out out --json")
      .json()
      .at("failures")
      .at(0)
      .at("file");
}

}  // namespace faultline::test
