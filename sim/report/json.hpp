#pragma once

#include <span>

#include <faultline/base/json.hpp>
#include <faultline/kernel/result.hpp>

namespace faultline::report {

// Writes `json` to standard output, indented.
void print_json(const Json& json);

Json make_string_or_null(const std::string& text);
// Converts a counter whose name ends in "_seconds" from microseconds to seconds.
Json counters_to_json(const CounterMap& counters);
// Appends latency_p50_ms, latency_p99_ms and latency_max_ms, which are null if `commits` is empty.
void append_latencies(Json& object, std::span<const CommitRecord> commits);
Json run_to_json(const std::string& scenario, uint64_t seed, const RunResult& result);

}  // namespace faultline::report
