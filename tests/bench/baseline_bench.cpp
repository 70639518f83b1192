// The store beside release 0.4.1, whose program is at $FAULTLINE_BASELINE. An argument picks the rows that contain it.

#include <cstdlib>
#include <filesystem>
#include <unistd.h>

#include <faultline/base/files.hpp>
#include <faultline/base/json.hpp>

#include "bench/support/measure.hpp"

namespace {

using namespace faultline;

struct Comparison {
  std::string_view name;
  std::string arguments;
  int target_ratio;
};

uint64_t count_commits(const std::string& program, const std::string& arguments) {
  const std::string command = fmt::format("'{}' sweep {} --jobs 1 --json >result.json", program, arguments);
  if (std::system(command.c_str()) != 0) throw std::runtime_error("it did not pass: " + command + "\n");
  return Json::parse(read_file("result.json", 1 << 20)).at("metrics").at("committed").get_unsigned();
}

std::vector<Comparison> get_comparisons() {
  const std::string transfers =
      "status-tablet --faults none --set workload=transfers --set tuning=real --set sharding=hash --set keys=300";
  const std::string idle = transfers + " --set nodes=50 --set tablets=3000";
  return {{"transfers, 280 in a run", transfers + " --runs 200", 2},
          {"transfers, 10,000 in a run", transfers + " --set transactions=10000 --runs 8", 2},
          {"the default cluster sweep", "cluster --runs 200", 2},
          {"3,000 idle tablets for 1 minute", idle + " --runs 8", 5},
          {"3,000 idle tablets for 10 minutes", idle + " --set duration=600s --runs 1", 5}};
}

}  // namespace

int main(int argc, char** argv) try {
  const char* baseline = std::getenv("FAULTLINE_BASELINE");
  if (baseline == nullptr) throw std::runtime_error("FAULTLINE_BASELINE is not set; `./dev bench baseline` sets it\n");
  const auto directory = std::filesystem::temp_directory_path() / fmt::format("faultline-bench-{}", getpid());
  std::filesystem::create_directory(directory);
  std::filesystem::current_path(directory);
  fmt::print("{:36}{:>10}{:>10}{:>8}{:>8}\n", "commits a CPU second", "now", "0.4.1", "ratio", "target");
  for (const auto& [name, arguments, target_ratio] : get_comparisons()) {
    if (argc > 1 && !name.contains(argv[1])) continue;
    const auto [current, released] =
        bench::measure_side_by_side([&] { return count_commits(FAULTLINE_PROGRAM, arguments); },
                                    [&] { return count_commits(baseline, arguments); });
    fmt::print("{:36}{:10.0f}{:10.0f}{:8.2f}{:8}\n", name, current.per_cpu_second, released.per_cpu_second,
               current.per_cpu_second / released.per_cpu_second, target_ratio);
    std::fflush(stdout);
  }
  std::filesystem::remove_all(directory);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
