#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <faultline/base/text.hpp>
#include <faultline/report/markup.hpp>
#include <faultline/report/trace/timeline_summary.hpp>

namespace faultline::report {
namespace {

using KeyEvents = std::vector<KeyEvent>;
using Names = std::vector<std::string_view>;

void append_unique(Names& names, std::string_view name) {
  if (!std::ranges::contains(names, name)) names.push_back(name);
}

// "p1, p2, p3", or "p1, p2, p3, p4 and 7 more".
std::string format_names(const Names& names) {
  constexpr ptrdiff_t max_name_count = 4;
  const ptrdiff_t named = std::min(std::ssize(names), max_name_count);
  return fmt::format("{}{}", fmt::join(names.begin(), std::next(names.begin(), named), ", "),
                     named < std::ssize(names) ? fmt::format(" and {} more", std::ssize(names) - named) : "");
}

bool covers(const TraceKeyRange& outer, const TraceKeyRange& inner) {
  return outer.space == inner.space && outer.from <= inner.from &&
         (outer.to.empty() || (!inner.to.empty() && inner.to <= outer.to));
}

// Returns the elements of `names` that are not in `excluded`.
Names subtract(Names names, const Names& excluded) {
  std::erase_if(names, [&](std::string_view name) { return std::ranges::contains(excluded, name); });
  return names;
}

// Splits at ", " only, since a node's name may contain spaces.
Names split_names(std::string_view list) {
  Names names;
  for (size_t start = 0, end = 0; start < list.size(); start = end + 2) {
    end = std::min(list.find(", ", start), list.size());
    names.push_back(list.substr(start, end - start));
  }
  return names;
}

class TimelineSummaryBuilder {
 public:
  TimelineSummaryBuilder(const Trace& trace, const TraceOverview& overview) : trace_(trace), overview_(overview) {}

  TimelineSummary build(uint64_t critical_event, size_t max_category_size) {
    constexpr size_t max_minor_count = 6;
    constexpr size_t max_fault_count = 12;
    const auto [outages, restarts, message_faults, other_faults] = get_faults();
    add_category("outage", outages, max_category_size);
    add_category("restart", restarts, outages.size() > max_fault_count ? 0 : max_fault_count);
    // Of many message faults, only those in the causal slice are likely to matter.
    const bool has_few = message_faults.size() <= max_fault_count;
    add_category("message fault", message_faults, has_few ? max_fault_count : max_minor_count,
                 [&](size_t index) { return has_few || overview_.causal_slice[index]; });
    add_category("other fault", other_faults, max_fault_count);
    add_category("split", get_splits(), max_category_size);
    add_category("replica change", get_replica_changes(), max_category_size);
    // The model's notes about the subject take precedence over leader changes.
    const KeyEvents subject_notes = get_notes();
    add_category("related note", subject_notes, max_minor_count);
    add_category("leader change", get_leader_changes(), subject_notes.empty() ? max_minor_count : 0,
                 [&](size_t index) { return is_in_focus(trace_.records[index]); });
    add_category("reordering", get_reorderings(), 3);
    add_lock_events();
    add_queue_events();
    if (critical_event != 0) add_critical_event(critical_event);
    if (const TraceRecord* verdict = overview_.verdict) {
      summary_.headline = trace_.undecided ? "no verdict: " + verdict->name : verdict->name + " fails";
      size_t index = trace_.records.size() - 1;
      while (&trace_.records[index] != verdict) --index;
      summary_.key_events.push_back(make_event(index, KeyEvent::Kind::verdict, summary_.headline));
    }
    std::ranges::stable_sort(summary_.key_events, {}, &KeyEvent::record_index);
    return std::move(summary_);
  }

 private:
  struct Faults {
    KeyEvents outages, restarts, message_faults, other_faults;
  };

  KeyEvent make_event(size_t record_index, KeyEvent::Kind kind, std::string_view text) const {
    constexpr size_t max_text_size = 300;
    return {trace_.records[record_index].time, kind, truncate_utf8(text, max_text_size), record_index};
  }

  bool is_about_subject(std::string_view text) const {
    const std::string_view subject = overview_.subject;
    const size_t equals = subject.find('=');
    return !subject.empty() && contains_field(text, subject.substr(0, equals), subject.substr(equals + 1));
  }

  bool is_in_focus(const TraceRecord& record) const {
    return overview_.subject.empty() || is_about_subject(record.name) ||
           (record.time >= overview_.focus_start && record.time <= overview_.focus_end);
  }

  // Lists at most `max_count` of the `events` whose record index passes `is_eligible`, preferring the last before
  // focus_end. The others become one OmittedEvents, which is named with `noun`.
  void add_category(std::string_view noun, const KeyEvents& events, size_t max_count,
                    const std::function<bool(size_t)>& is_eligible = nullptr) {
    const auto may_list = [&](const KeyEvent& event) { return !is_eligible || is_eligible(event.record_index); };
    const auto before_count = static_cast<size_t>(std::ranges::count_if(
        events, [&](const KeyEvent& event) { return event.time <= overview_.focus_end && may_list(event); }));
    const size_t first = before_count - std::min(before_count, max_count);
    KeyEvents omitted;
    for (size_t rank = 0; const KeyEvent& event : events) {
      const bool is_listed = may_list(event) && rank >= first && rank < first + max_count;
      if (may_list(event)) ++rank;
      (is_listed ? summary_.key_events : omitted).push_back(event);
    }
    if (omitted.empty()) return;
    std::string description =
        format_count(omitted.size(), fmt::format("{}{}", omitted.size() < events.size() ? "more " : "", noun));
    summary_.omitted.push_back({std::move(description), std::move(omitted)});
  }

  Faults get_faults() const {
    Faults faults;
    std::set<NodeId> stopped_nodes;
    for (size_t index = 0; index < trace_.records.size(); ++index) {
      const TraceRecord& record = trace_.records[index];
      if (record.kind == TraceKind::boot && stopped_nodes.erase(record.node) > 0)
        faults.restarts.push_back(make_event(index, KeyEvent::Kind::step, trace_.name_of(record.node) + " restarts"));
      if (record.kind != TraceKind::fault) continue;
      const Trace::Outage* outage = find_outage(trace_, record);
      if (outage != nullptr && outage->kills) stopped_nodes.insert(outage->targets.begin(), outage->targets.end());
      KeyEvents& category = outage != nullptr                       ? faults.outages
                            : record.tag == TraceTag::message_fault ? faults.message_faults
                                                                    : faults.other_faults;
      category.push_back(make_event(index, KeyEvent::Kind::fault, record.text));
    }
    return faults;
  }

  // Omits initial leaders, except those of the subject.
  KeyEvents get_leader_changes() const {
    KeyEvents key_events;
    std::set<std::string_view> led;
    for (const Span& span : overview_.spans)
      if (span.kind == Span::Kind::leader &&
          (!led.insert(span.record->name).second || is_about_subject(span.record->name)))
        key_events.push_back(make_event(span.record_index, KeyEvent::Kind::step,
                                        trace_.name_of(span.record->node) + " " + span.format_label()));
    return key_events;
  }

  // Detects a split as a new range that an older range contains.
  KeyEvents get_splits() const {
    KeyEvents key_events;
    std::set<std::string_view> seen;
    std::map<std::string_view, size_t> splits_by_parent;
    std::vector<std::pair<std::string_view, const TraceKeyRange*>> ranges;
    for (const Span& span : overview_.spans) {
      if (span.kind != Span::Kind::range || !seen.insert(span.record->name).second) continue;
      const std::string_view name = std::string_view(span.record->name).substr(std::size("range of"));
      const TraceKeyRange& range = trace_.ranges[*span.record->range];
      const auto parent =
          std::find_if(ranges.rbegin(), ranges.rend(), [&](const auto& older) { return covers(*older.second, range); });
      if (parent != ranges.rend()) {
        // A parent that keeps its name may split again later.
        const auto [split, is_new] = splits_by_parent.try_emplace(parent->first, key_events.size());
        if (!is_new && key_events[split->second].time == span.get_start()) {
          key_events[split->second].text += fmt::format(" and {}", name);
        } else {
          split->second = key_events.size();
          key_events.push_back(make_event(span.record_index, KeyEvent::Kind::step,
                                          fmt::format("{} splits into {}", parent->first, name)));
        }
      }
      ranges.emplace_back(name, &range);
    }
    return key_events;
  }

  // Compares successive values of each state "replicas of NAME". An addition and the next removal are one move.
  KeyEvents get_replica_changes() const {
    constexpr std::string_view prefix = "replicas of ";
    struct ReplicaSet {
      Names nodes;
      Names added_nodes;          // Since the last removal, or empty.
      size_t addition_index = 0;  // The entry of `key_events` for `added_nodes`.
    };
    KeyEvents key_events;
    std::map<std::string_view, ReplicaSet> replica_sets;
    for (const Span& span : overview_.spans) {
      if (!span.record->name.starts_with(prefix)) continue;
      const std::string_view name = std::string_view(span.record->name).substr(prefix.size());
      const Names nodes = split_names(span.record->text);
      ReplicaSet& set = replica_sets.try_emplace(name, nodes).first->second;
      Names added = subtract(nodes, set.nodes);
      const Names removed = subtract(std::exchange(set.nodes, nodes), nodes);
      if (added.empty() && removed.empty()) continue;
      if (added.empty() && !set.added_nodes.empty() && set.added_nodes != removed) {
        added = set.added_nodes;
        key_events[set.addition_index].text.clear();
      }
      set.added_nodes = removed.empty() ? added : Names();
      set.addition_index = key_events.size();
      const std::string change =
          removed.empty() ? "adds a replica on " + format_names(added)
          : added.empty() ? "removes its replica on " + format_names(removed)
                          : fmt::format("moves a replica from {} to {}", format_names(removed), format_names(added));
      key_events.push_back(make_event(span.record_index, KeyEvent::Kind::step, fmt::format("{} {}", name, change)));
    }
    std::erase_if(key_events, [](const KeyEvent& event) { return event.text.empty(); });
    return key_events;
  }

  void add_critical_event(uint64_t event) {
    const auto record = std::ranges::lower_bound(trace_.records, event, {}, &TraceRecord::event);
    if (record == trace_.records.end()) return;
    summary_.key_events.push_back(make_event(
        static_cast<size_t>(record - trace_.records.begin()), KeyEvent::Kind::blocked,
        record->event == event
            ? "the point of no return: from here the failure is all but certain"
            : fmt::format("the first traced event after the point of no return, #{}, which left no record", event)));
  }

  // Latency jitter reorders many messages, so only pairs within the causal slice are key events.
  KeyEvents get_reorderings() const {
    KeyEvents key_events;
    for (const auto& [index, hazard] : overview_.hazards) {
      if (hazard.kind != Hazard::Kind::reordered || !overview_.causal_slice[index] ||
          !overview_.causal_slice[hazard.other_record])
        continue;
      const TraceRecord& late = trace_.records[index];
      key_events.push_back(
          make_event(index, KeyEvent::Kind::step,
                     fmt::format("{} receives {} from {} after {}, which was sent later", trace_.name_of(late.node),
                                 late.name, trace_.name_of(late.peer), trace_.records[hazard.other_record].name)));
    }
    return key_events;
  }

  KeyEvents get_notes() const {
    KeyEvents key_events;
    for (size_t index = 0; index < trace_.records.size(); ++index)
      if (const TraceRecord& record = trace_.records[index];
          record.kind == TraceKind::note && is_about_subject(record.text))
        key_events.push_back(make_event(index, KeyEvent::Kind::step, trace_.name_of(record.node) + ": " + record.text));
    return key_events;
  }

  // A lock is not released when its holder dies or loses leadership.
  bool was_released(const Span& doubt) const {
    return doubt.ending == Span::Ending::changed && std::ranges::none_of(overview_.spans, [&](const Span& span) {
             return span.kind == Span::Kind::leader && span.end_event == doubt.end_event;
           });
  }

  void add_lock_events() {
    // Lists only the initial holders, not the replicas that take over after a failure.
    constexpr Duration opening = 100ms;
    const Span* first = nullptr;
    const Span* last = nullptr;
    Names holders;
    for (const Span& span : overview_.spans) {
      if (span.kind != Span::Kind::doubt || !is_about_subject(span.record->name)) continue;
      if (first == nullptr) first = &span;
      if (last == nullptr || span.end_event >= last->end_event) last = &span;
      if (span.get_start() - first->get_start() <= opening) append_unique(holders, trace_.name_of(span.record->node));
    }
    if (first == nullptr) return;
    std::ranges::sort(holders);
    const std::string& subject = overview_.subject;
    summary_.key_events.push_back(
        make_event(first->record_index, KeyEvent::Kind::blocked,
                   fmt::format("{0} hold{2} locks for {1} and wait{2} for its outcome", format_names(holders), subject,
                               holders.size() == 1 ? "s" : "")));
    const bool released = was_released(*last);
    const Duration end = released ? last->end : overview_.end;
    const std::string held = format_duration(end - first->get_start());
    summary_.headline = fmt::format("{} {} {}", subject, released ? "is blocked for" : "is still blocked after", held);
    if (released)
      summary_.key_events.push_back(make_event(last->end_record_index, KeyEvent::Kind::unblocked,
                                               fmt::format("the locks of {} are free, after {}", subject, held)));
    else if (overview_.verdict == nullptr)
      summary_.key_events.push_back(
          {end, KeyEvent::Kind::blocked,
           fmt::format("STILL BLOCKED: the locks of {} are not free after {}", subject, held)});
  }

  void add_queue_events() {
    Names waiters;
    size_t first = SIZE_MAX;
    for (const Span& span : overview_.spans) {
      if (span.kind != Span::Kind::queued || !is_about_subject(span.record->text)) continue;
      append_unique(waiters, trim(span.get_short_name().substr(std::size("queued") - 1)));
      first = std::min(first, span.record_index);
    }
    if (waiters.empty()) return;
    summary_.key_events.push_back(make_event(
        first, KeyEvent::Kind::blocked,
        fmt::format("{} {} behind those locks", format_names(waiters), waiters.size() == 1 ? "queues" : "queue")));
  }

  const Trace& trace_;
  const TraceOverview& overview_;
  TimelineSummary summary_;
};

}  // namespace

const char* to_string(KeyEvent::Kind kind) {
  static constexpr std::array names{"step", "fault", "blocked", "unblocked", "verdict"};
  return names.at(static_cast<size_t>(kind));
}

TimelineSummary summarize_timeline(const Trace& trace, const TraceOverview& overview, uint64_t critical_event,
                                   size_t max_category_size) {
  return TimelineSummaryBuilder(trace, overview).build(critical_event, max_category_size);
}

std::string format_omitted_events(const TimelineSummary& summary) {
  std::string text;
  for (const OmittedEvents& omitted : summary.omitted)
    text += (text.empty() ? "Not listed: " : ", ") + omitted.description;
  return text.empty() ? text : text + ".";
}

}  // namespace faultline::report
