// The happens-before past of a failure is nearly the whole run, so it cannot serve as an explanation. Instead, several
// heuristics each list events by relevance, and an event's score is the sum of its weighted reciprocal ranks.
#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include <faultline/trace/event_ranking.hpp>
#include <faultline/trace/fields.hpp>

namespace faultline {
namespace {

using EventList = std::vector<size_t>;

// The score that each heuristic gives to the first event of its list.
namespace weight {
constexpr double verdict = 1000;
constexpr double fault = 100;
constexpr double causal_chain = 40;
constexpr double hazard = 40;
constexpr double shared_fields = 40;
constexpr double near_fault = 25;
constexpr double chain_effects = 20;
constexpr double rare_signature = 20;
constexpr double recent = 10;
}  // namespace weight

class EventRanker {
 public:
  EventRanker(const Trace& trace, const EventGraph& graph, const Hazards& hazards)
      : trace_(trace), graph_(graph), hazards_(hazards), scores_(graph.size()) {}

  EventList rank() {
    const TraceRecord& verdict = *find_verdict(trace_);
    const size_t verdict_event = last_event_ = graph_.find_event(verdict.event);
    if (!score_witness()) {
      // A final check runs on no node, and its cause is merely the end of the run.
      if (verdict.node) score_chain(verdict_event, 0, 1);
      score_shared_fields(find_named_ids(verdict.text), weight::shared_fields);
      score_recent_events();
    }
    score_faults();
    score_hazards();
    score_rare_signatures();
    scores_[verdict_event] += weight::verdict;
    EventList events;
    for (size_t event = graph_.size(); event-- > 0;)
      if (scores_[event] > 0) events.push_back(event);
    std::ranges::stable_sort(events, std::greater(), [&](size_t event) { return scores_[event]; });
    return events;
  }

 private:
  // The event at index `half_rank` of `events` gets half of `top_score`.
  void add_scores(const EventList& events, double top_score, double half_rank) {
    constexpr size_t max_count = 64;
    for (double rank = 0; const size_t event : events | std::views::take(max_count))
      if (event <= last_event_) scores_[event] += top_score / (1 + rank++ / half_rank);
  }

  // Returns `events` without those whose node and signature equal an earlier one's, such as retries.
  EventList remove_repetitions(EventList events) const {
    std::set<std::pair<NodeId, uint64_t>> seen;
    std::erase_if(events,
                  [&](size_t event) { return !seen.emplace(graph_[event].node, graph_[event].signature).second; });
    return events;
  }

  // Returns false if the trace has no witness whose operations it can locate.
  bool score_witness() {
    constexpr size_t max_operations = 4;
    if (trace_.witnesses.empty()) return false;
    const Witness& witness = trace_.witnesses.front();
    std::vector<std::pair<size_t, uint64_t>> operations;  // The last event's index, and the first event's number.
    for (const Witness::Operation& operation : witness.operations | std::views::take(max_operations)) {
      const uint64_t number = std::max(operation.start_event, operation.end_event);
      if (const size_t event = graph_.find_event(number); number != 0 && event != EventGraph::none)
        operations.emplace_back(event, operation.start_event);
    }
    if (operations.empty()) return false;
    last_event_ = witness.cycle.empty() ? operations.front().first : std::ranges::max(operations).first;
    for (size_t index = 0; const auto& [end, start_number] : operations) {
      const double factor = index++ == 0 || !witness.cycle.empty() ? 1 : 1.0 / static_cast<double>(index);
      const EventList chain = score_chain(end, start_number, factor);
      std::vector<std::string> fields;
      for (const size_t event : chain)
        for (const TraceRecord& record : graph_.get_records(event))
          if (record.node == graph_[end].node)
            for (const std::string_view field : find_fields(record.text)) fields.emplace_back(field);
      score_shared_fields(fields, factor * weight::shared_fields / 2);
      add_scores({end, chain.back()}, factor * weight::causal_chain, 1);
    }
    return true;
  }

  // Scores the chain of causes from `end` back to event number `start_number`, and the state changes that branch off
  // it.
  EventList score_chain(size_t end, uint64_t start_number, double factor) {
    constexpr size_t max_length = 64;
    EventList chain{end};
    for (size_t event = graph_[end].cause;
         event != EventGraph::none && graph_[event].number >= start_number && chain.size() < max_length;
         event = graph_[event].cause)
      chain.push_back(event);
    add_scores(chain, factor * weight::causal_chain / 2, 2);
    add_scores(remove_repetitions(chain), factor * weight::causal_chain / 2, 5);
    add_scores(find_state_changing_effects(chain), factor * weight::chain_effects, 3);
    return chain;
  }

  // A breadth-first search from `roots`, which are excluded.
  EventList find_state_changing_effects(EventList roots) const {
    constexpr size_t max_visited = 200;
    std::set<size_t> visited(roots.begin(), roots.end());
    EventList found;
    for (size_t index = 0; index < roots.size() && roots.size() < max_visited; ++index) {
      for (const size_t effect : graph_[roots[index]].effects) {
        if (effect > last_event_ || graph_[effect].is_heartbeat || !visited.insert(effect).second) continue;
        roots.push_back(effect);
        if (graph_[effect].changes_state) found.push_back(effect);
      }
    }
    return found;
  }

  // Scores the events that have some of `fields`, such as txn=7. A field's weight is its inverse document frequency.
  void score_shared_fields(const std::vector<std::string>& fields, double top_score) {
    if (fields.empty()) return;
    std::map<std::string_view, EventList> events_by_field;
    // A long value is likely to be unique, so it also matches under another name: txn=143 matches waiter=143.
    constexpr size_t min_unique_length = std::size("=100") - 1;
    const auto get_value = [](std::string_view field) { return field.substr(field.find('=')); };
    for (const std::string& field : fields)
      events_by_field[get_value(field).size() >= min_unique_length && field.back() <= '9' ? get_value(field) : field];
    const auto add_match = [&](std::string_view key, size_t event) {
      const auto found = events_by_field.find(key);
      if (found != events_by_field.end() && (found->second.empty() || found->second.back() != event))
        found->second.push_back(event);
    };
    for (size_t event = 0; event <= last_event_; ++event) {
      if (graph_[event].is_heartbeat) continue;
      for (const TraceRecord& record : graph_.get_records(event))
        for (const std::string* text : {&record.name, &record.text})
          for (const std::string_view field : find_fields(*text))
            for (const std::string_view key : {field, get_value(field)}) add_match(key, event);
    }
    std::map<size_t, double> similarities;
    for (const auto& [field, events] : events_by_field)
      for (const size_t event : events)
        similarities[event] +=
            std::log(2.0 * static_cast<double>(last_event_ + 1) / static_cast<double>(events.size()));
    std::map<size_t, double> field_similarities = similarities;
    EventList events;
    std::unordered_map<uint64_t, int> signature_counts;
    for (auto& [event, similarity] : similarities | std::views::reverse) {
      // Replicas and retries repeat a step, so each repetition counts less.
      similarity *= (graph_[event].changes_state ? 2 : 1) / (1 + 0.1 * signature_counts[graph_[event].signature]++);
      events.push_back(event);
    }
    std::ranges::stable_sort(events, std::greater(), [&](size_t event) { return similarities[event]; });
    add_scores(events, top_score / 2, 10);
    // The first occurrence of each step outlines what happened to the subject, however long it was retried afterwards.
    std::ranges::sort(events, [&](size_t first, size_t second) {
      return std::pair(-field_similarities[first], first) < std::pair(-field_similarities[second], second);
    });
    add_scores(remove_repetitions(events), top_score / 2, 20);
  }

  // Scores the last event of each signature, which describes the steady state of a liveness failure.
  void score_recent_events() {
    EventList events;
    for (size_t event = last_event_; event-- > 0;)
      if (!graph_[event].is_heartbeat) events.push_back(event);
    add_scores(remove_repetitions(events), weight::recent, 4);
  }

  // Returns the nearest events of `node` in `direction` from `origin`, without heartbeats and repeated signatures.
  EventList find_neighbors(size_t origin, NodeId node, ptrdiff_t direction) const {
    constexpr size_t max_count = 6;
    constexpr size_t max_distance = 2000;
    EventList events;
    std::set<uint64_t> signatures;
    for (size_t event = origin + direction, distance = 0;
         event <= last_event_ && distance < max_distance && events.size() < max_count; event += direction, ++distance)
      if (graph_[event].node == node && !graph_[event].is_heartbeat &&
          signatures.insert(graph_[event].signature).second)
        events.push_back(event);
    return events;
  }

  // Every fault of a shrunk run is necessary. In a run with many, the latest are the most likely causes.
  void score_faults() {
    constexpr double full_weight_count = 6;
    constexpr double max_count = 24;
    double count = 0;
    for (size_t event = last_event_ + 1; event-- > 0 && count < max_count;) {
      const auto records = graph_.get_records(event);
      const auto fault = std::ranges::find(records, TraceKind::fault, &TraceRecord::kind);
      if (fault == records.end()) continue;
      const double factor = fault_factors_[event] = std::min(1.0, std::pow(full_weight_count / ++count, 2));
      scores_[event] += factor * weight::fault;
      for (const TraceRecord& record : records) {
        if (record.tag == TraceTag::message_fault) score_message_fault(event, record, factor);
        if (const Trace::Outage* outage = find_outage(trace_, record)) score_outage(event, *outage, factor);
      }
    }
  }

  void score_message_fault(size_t event, const TraceRecord& fault, double factor) {
    EventList arrivals;
    for (const size_t effect : graph_[event].effects)
      if (std::ranges::contains(graph_.get_records(effect), fault.message, &TraceRecord::message))
        arrivals.push_back(effect);
    add_scores(arrivals, factor * weight::fault / 2, 4);
    add_scores(find_state_changing_effects(arrivals), factor * weight::near_fault, 1);
  }

  // A crash destroys what its target did just before it, and the recovery code runs just after it.
  void score_outage(size_t event, const Trace::Outage& outage, double factor) {
    const double top_score = factor * weight::near_fault / std::sqrt(outage.targets.size());
    const auto end = std::ranges::lower_bound(trace_.records, outage.end, {}, &TraceRecord::time);
    for (const NodeId node : outage.targets) {
      add_scores(find_neighbors(event, node, -1), outage.kills ? top_score : top_score / 2, 2);
      if (!outage.kills) add_scores(find_neighbors(event, node, 1), top_score / 2, 2);
      if (end == trace_.records.end()) continue;
      const size_t end_event = graph_.find_event(end->event);
      add_scores(find_neighbors(end_event - 1, node, 1), top_score, 2);
      if (!outage.kills) add_scores(find_neighbors(end_event, node, -1), top_score / 2, 2);
    }
  }

  void score_hazards() {
    std::map<std::pair<size_t, Hazard::Kind>, EventList> crash_events;
    EventList late_arrivals, overtakers;
    for (const auto& [index, hazard] : hazards_ | std::views::reverse) {
      const size_t event = graph_.find_event_of_record(index), other = graph_.find_event_of_record(hazard.other_record);
      if (event > last_event_) continue;
      if (hazard.kind == Hazard::Kind::unsynced_write || hazard.kind == Hazard::Kind::sent_before_sync) {
        EventList& events = crash_events[{other, hazard.kind}];
        if (events.empty() || events.back() != event) events.push_back(event);
      } else if (scores_[event] > 0 || scores_[other] > 0) {
        // Latency jitter reorders many messages. Only those that another heuristic has scored are relevant.
        late_arrivals.push_back(event);
        overtakers.push_back(other);
      }
    }
    for (auto& [key, events] : crash_events) {
      add_scores(events, fault_factors_[key.first] * weight::hazard / 2, 2);
      // The first send of each kind is the one that published the unsynced state.
      std::ranges::reverse(events);
      add_scores(remove_repetitions(events), fault_factors_[key.first] * weight::hazard, 3);
    }
    add_scores(late_arrivals, weight::hazard / 2, 2);
    add_scores(overtakers, weight::hazard / 2, 2);
  }

  // Bugs are more likely in code paths that rarely run.
  void score_rare_signatures() {
    constexpr size_t max_occurrences = 3;
    std::unordered_map<uint64_t, size_t> counts;
    for (size_t event = 0; event < graph_.size(); ++event) ++counts[graph_[event].signature];
    EventList events;
    for (size_t event = last_event_ + 1; event-- > 0;)
      if (counts[graph_[event].signature] <= max_occurrences && graph_[event].changes_state) events.push_back(event);
    add_scores(events, weight::rare_signature, 6);
  }

  const Trace& trace_;
  const EventGraph& graph_;
  const Hazards& hazards_;
  std::vector<double> scores_;
  size_t last_event_ = 0;                   // Later events cannot have contributed to the failure.
  std::map<size_t, double> fault_factors_;  // By the event of the fault.
};

}  // namespace

std::vector<size_t> rank_events(const Trace& trace, const EventGraph& graph, const Hazards& hazards) {
  return EventRanker(trace, graph, hazards).rank();
}

}  // namespace faultline
