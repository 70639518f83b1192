#pragma once

#include <faultline/experiments/studies/store/testbed.hpp>

namespace faultline::studies {

struct NamedQuery {
  const char* name;
  const char* text;
};

// A table with one row for each statement: what EXPLAIN (ANALYZE, DIST) would show, and the tablets that it reached.
class CostTable {
 public:
  // Each statement runs `repeats` times. Its times are means, and its counts are those of the last run.
  CostTable(ProgressLine& progress, int repeats);

  // `statement` returns the number of rows that it returned or wrote.
  void add(const Testbed& testbed, const std::string& name, const std::function<size_t(const Operation&)>& statement);
  void add(const Testbed& testbed, const std::string& name, const query::Select& plan,
           const std::vector<query::Join>& joins = {});
  // Loads the SQL script `schema`, with `tablet_count` tablets for each hashed table or index, and adds `queries`.
  void add_queries(std::string_view schema, int tablet_count, std::span<const NamedQuery> queries);
  // Adds a bar chart of `column` for the statements of the current group.
  void plot(std::string title, std::string column, bool log_scale = false);

  std::string group;
  Results results;

 private:
  ProgressLine& progress_;
  int repeats_;
};

}  // namespace faultline::studies
