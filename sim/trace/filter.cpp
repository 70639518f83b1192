#include <algorithm>
#include <functional>
#include <set>
#include <unordered_set>

#include <faultline/base/error.hpp>
#include <faultline/base/text.hpp>
#include <faultline/trace/causal_slice.hpp>
#include <faultline/trace/fields.hpp>
#include <faultline/trace/filter.hpp>
#include <faultline/trace/heartbeats.hpp>
#include <faultline/trace/replies.hpp>
#include <faultline/values/reflect.hpp>

namespace faultline {
namespace {

// True if a word may start after `text`, which is so after an escape sequence such as "\\n" or "\\x00" too.
bool ends_with_separator(std::string_view text) {
  if (text.empty() || !reflect::is_identifier_character(text.back())) return true;
  return text.ends_with("\\n") || text.ends_with("\\r") || text.ends_with("\\t") || text.ends_with("\\0") ||
         (text.size() >= 4 && text.substr(text.size() - 4).starts_with("\\x"));
}

bool has_word(std::string_view text, std::string_view word) {
  for (size_t index = text.find(word); index != std::string_view::npos; index = text.find(word, index + 1)) {
    const size_t end = index + word.size();
    if (ends_with_separator(text.substr(0, index)) &&
        (end == text.size() || !reflect::is_identifier_character(text[end])))
      return true;
  }
  return false;
}

// Removes the double quotes around `text`, if any, and the backslash before a quote or backslash between them.
std::string unquote(std::string_view text) {
  if (text.size() < 2 || !text.starts_with('"') || !text.ends_with('"')) return std::string(text);
  text = text.substr(1, text.size() - 2);
  std::string unquoted;
  for (size_t index = 0; index < text.size(); ++index) {
    if (text.substr(index).starts_with("\\\"") || text.substr(index).starts_with("\\\\")) ++index;
    unquoted += text[index];
  }
  return unquoted;
}

std::pair<Duration, Duration> parse_time_range(std::string_view text) {
  const size_t dots = text.find("..");
  if (dots == std::string_view::npos) throw InputError("--only: time takes a period, as in time=2s..3s or time=60s..");
  const auto end = [](std::string_view part, Duration open) {
    return part.empty() ? open : parse_duration(part, "--only: time");
  };
  const std::pair period{end(text.substr(0, dots), 0ns), end(text.substr(dots + 2), forever)};
  if (period.second < period.first) throw InputError("--only: the period time={} ends before it starts", text);
  return period;
}

// Adds the records that match a term to a RecordSet.
class TermMatcher {
 public:
  explicit TermMatcher(const Trace& trace) : trace_(trace) {}

  void mark_word(RecordSet& marks, const std::string& word) {
    mark_with_continuations(marks, [&](std::string_view text) { return has_word(text, word); });
  }

  void mark_term(RecordSet& marks, std::string_view key, const std::string& value) {
    const auto mark = [&](const auto& test) {
      for (size_t i = 0; i < marks.size(); ++i) marks[i] = marks[i] || test(trace_.records[i]);
    };
    if (key == "kind") return mark_kind(marks, value);
    if (key == "path" && value == "failure") {
      const RecordSet path = find_causal_slice(trace_, find_heartbeats(trace_, find_replies(trace_)));
      for (size_t i = 0; i < marks.size(); ++i) marks[i] = marks[i] || path[i];
      return;
    }
    if (key == "time") {
      const auto [from, to] = parse_time_range(value);
      return mark([&](const TraceRecord& record) { return from <= record.time && record.time <= to; });
    }
    if (key == "node") {
      const auto& found = find_by_name(trace_.nodes, "node", unquote(value));
      const NodeId node{static_cast<uint32_t>(&found - trace_.nodes.data())};
      return mark([&](const TraceRecord& record) { return record.node == node || record.peer == node; });
    }
    if (constexpr std::string_view prefix = "field."; key.starts_with(prefix) && key != prefix)
      key.remove_prefix(prefix.size());
    // A tablet is a replicated group, and models use either word.
    mark_with_continuations(marks, [&](std::string_view text) {
      return contains_field(text, key, value) || (key == "tablet" && contains_field(text, "group", value));
    });
  }

 private:
  // True if the message of `record` is one of `messages`, or a reply to one.
  bool belongs_to(const TraceRecord& record, const std::unordered_set<uint64_t>& messages) {
    if (messages.contains(record.message)) return true;
    if (record.message == 0 || messages.empty()) return false;
    if (!replies_) replies_ = find_replies(trace_);
    const auto reply = replies_->find(record.message);
    return reply != replies_->end() && messages.contains(reply->second);
  }

  // Marks the records whose name or text passes `test`, and those that continue one that did: a message's receipt,
  // faults and replies, the end of a state, the sync of a write, and a point or fault in the same event.
  void mark_with_continuations(RecordSet& marks, const std::function<bool(std::string_view)>& test) {
    std::unordered_set<uint64_t> messages;
    std::set<std::pair<NodeId, std::string_view>> open;
    const TraceRecord* last = nullptr;
    for (size_t i = 0; const TraceRecord& record : trace_.records) {
      bool marked = record.kind != TraceKind::verdict && (test(record.text) || test(record.name));
      if (record.message != 0) {
        if (marked) messages.insert(record.message);
        marked = belongs_to(record, messages);
      } else if (record.kind == TraceKind::point || record.kind == TraceKind::fault) {
        marked = marked || (last != nullptr && last->event == record.event);
      } else if (marked && (record.kind == TraceKind::state || record.kind == TraceKind::write)) {
        open.emplace(record.node, record.name);
      } else if (record.kind == TraceKind::state || record.kind == TraceKind::sync) {
        marked = open.erase({record.node, record.name}) > 0 || marked;
      }
      if (marked) last = &record;
      marks[i] = marks[i] || marked;
      ++i;
    }
  }

  // "write" is a kind of record and "Write" a message type. Case matters only if the trace has both.
  void mark_kind(RecordSet& marks, const std::string& value) {
    const std::string kind = to_lowercase(value);
    std::unordered_set<uint64_t> messages;
    bool has_record_kind = false;
    for (const TraceRecord& record : trace_.records) {
      has_record_kind = has_record_kind || kind == to_string(record.kind);
      if (record.kind == TraceKind::send && has_word(to_lowercase(record.name + " " + get_message_label(record)), kind))
        messages.insert(record.message);
    }
    const bool is_record_kind = has_record_kind && (value == kind || messages.empty());
    for (size_t i = 0; const TraceRecord& record : trace_.records) {
      marks[i] = marks[i] || (is_record_kind ? kind == to_string(record.kind) : belongs_to(record, messages));
      ++i;
    }
  }

  const Trace& trace_;
  std::optional<RequestsByReply> replies_;
};

}  // namespace

TraceFilter::TraceFilter(std::string text) : text_(std::move(text)) {
  for (const std::string_view term : split_outside_brackets(text_)) {
    const size_t equals = term.starts_with('"') ? std::string_view::npos : term.find('=');
    if (equals == std::string_view::npos) {
      if (std::string word = unquote(term); !word.empty()) words_.push_back(std::move(word));
      continue;
    }
    if (equals == 0 || equals + 1 == term.size())
      throw InputError("--only: '{}' needs a name and a value with no space between them, as in txn=7", term);
    terms_[std::string(term.substr(0, equals))].emplace_back(term.substr(equals + 1));
    if (term.starts_with("time=")) parse_time_range(term.substr(equals + 1));
  }
}

Duration TraceFilter::get_end_time() const {
  if (!terms_.contains("time")) return forever;
  Duration end{};
  for (const std::string& period : terms_.at("time")) end = std::max(end, parse_time_range(period).second);
  return end;
}

RecordSet TraceFilter::matches(const Trace& trace) const {
  TermMatcher matcher(trace);
  RecordSet all(trace.records.size(), true);
  const auto intersect = [&](const RecordSet& marks) {
    for (size_t i = 0; i < all.size(); ++i) all[i] = all[i] && marks[i];
  };
  for (const auto& [key, values] : terms_) {
    RecordSet any(all.size());
    for (const std::string& value : values) matcher.mark_term(any, key, value);
    intersect(any);
  }
  for (const std::string& word : words_) {
    RecordSet marks(all.size());
    matcher.mark_word(marks, word);
    intersect(marks);
  }
  return all;
}

RecordSet TraceFilter::select(const Trace& trace) const {
  RecordSet selected = matches(trace);
  RecordSet in_period(selected.size(), !terms_.contains("time"));
  if (terms_.contains("time"))
    for (const std::string& period : terms_.at("time")) TermMatcher(trace).mark_term(in_period, "time", period);
  for (size_t i = 0; i < selected.size(); ++i)
    selected[i] = selected[i] || (in_period[i] && is_fault_or_verdict(trace.records[i]));
  return selected;
}

}  // namespace faultline
