#pragma once

#include <map>

#include <faultline/trace/records.hpp>

namespace faultline {

// The argument of `--only`: terms such as `txn=7 node=p1 kind=Prepare time=2s..3s`. Terms with the same key are ORed,
// and different keys are ANDed. The page's filter.js implements the same language.
class TraceFilter {
 public:
  // Throws an InputError for a malformed term.
  explicit TraceFilter(std::string text = "");

  const std::string& get_text() const { return text_; }
  bool empty() const { return terms_.empty() && words_.empty(); }
  // True if there is a `kind` term. The heartbeats that such a filter matches are shown like any other message.
  bool selects_kind() const { return terms_.contains("kind"); }
  // Returns the end of the last period of the `time` terms, or `forever` if there is none.
  Duration get_end_time() const;

  // The records that match. Throws an InputError for an unknown node.
  RecordSet matches(const Trace& trace) const;
  // Returns matches(trace) plus the outages, restarts and the verdict.
  RecordSet select(const Trace& trace) const;

 private:
  std::string text_;
  std::map<std::string, std::vector<std::string>> terms_;
  std::vector<std::string> words_;  // Bare words and quoted phrases, which must all match.
};

}  // namespace faultline
