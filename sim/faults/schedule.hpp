#pragma once

#include <string>
#include <vector>

#include <faultline/faults/fault.hpp>

namespace faultline {

// One row of a fault schedule. `targets` is resolved when a run starts, since only then do the nodes exist.
struct ScheduleLine {
  std::string location;  // "crash.csv:2", for messages.
  Duration time{};       // For a point, the time from which its visits are counted.
  std::string point;     // Empty if the line is timed.
  uint64_t visit = 1;
  std::string targets;
  Fault fault;
};

// A CSV file with the columns `when`, `fault`, `target`, `for` and, optionally, `by`. See docs/faults.md.
struct FaultSchedule {
  // Both throw an InputError with the file name, the line and, for a misspelling, the nearest valid name.
  static FaultSchedule parse(std::string_view csv, std::string name);
  static FaultSchedule read(const std::string& path);

  // The canonical text of the schedule, which failure files store.
  std::string to_csv() const;

  // Replaces each line's point with its spelling in `points`. Throws an InputError if there is none.
  void check_points(const std::vector<std::string>& points);

  std::string name;
  std::vector<ScheduleLine> lines;
};

}  // namespace faultline
