#include <faultline/base/error.hpp>
#include <faultline/history/formats/event_pairer.hpp>
#include <faultline/history/inspection.hpp>

namespace faultline::history {
namespace {

constexpr std::string_view order_requirement = "events must be listed in the order in which they happened";

}  // namespace

EventPairer::EventPairer(size_t expected_bytes) {
  // Overestimates: untouched pages cost nothing, whereas a reallocation would temporarily double the memory use.
  history_.values_.reserve(expected_bytes / 3);
  history_.operations_.reserve(expected_bytes / 160);
}

bool EventPairer::matches_invocation(Cell invoked_value, Cell answer) const {
  if (ValueStore::is_scalar(invoked_value)) return invoked_value == Cell::nil || invoked_value == answer;
  const auto& store = history_.values_;
  return std::ranges::equal(store.items(invoked_value), store.items(answer),
                            [&](Cell a, Cell b) { return matches_invocation(a, b); });
}

// A process normally has one pending invocation. If it has several, this picks the latest that matches `completion`.
Operation* EventPairer::take_invocation(std::vector<Open>& open, const Event& completion) {
  if (open.empty()) return nullptr;
  auto chosen = open.rbegin();
  if (open.size() > 1) {
    const auto oldest = open.rbegin() + std::min<ptrdiff_t>(std::ssize(open), 256);
    const auto fitting = std::find_if(open.rbegin(), oldest, [&](const Open& invocation) {
      const Operation& invoked_value = history_.operations_[invocation.id];
      return invoked_value.function == completion.function && invoked_value.key == completion.key &&
             matches_invocation(invoked_value.argument, completion.value);
    });
    if (fitting != oldest) chosen = fitting;
  }
  Operation& operation = history_.operations_[chosen->id];
  check_order(*chosen, completion);
  open.erase(std::next(chosen).base());
  if (completion.function != Cell::nil && operation.function != Cell::nil && completion.function != operation.function)
    throw InputError("line {}: this completes a {}, but the process invoked a {} on line {}", completion.line,
                     values().text(completion.function), values().text(operation.function), operation.line);
  if (operation.key == Cell::nil) operation.key = completion.key;
  if (completion.key != Cell::nil && !are_equal(values(), completion.key, operation.key))
    throw InputError("line {}: this completion has the key {}, but its invocation on line {} has the key {}",
                     completion.line, format_value(history_, completion.key), operation.line,
                     format_value(history_, operation.key));
  return &operation;
}

// Timestamps are taken shortly before lines are written, so the two orders may differ slightly. Throws only if one
// whole operation precedes another by line number but follows it by timestamp.
void EventPairer::check_order(const Open& invocation, const Event& completion) {
  if (last_index_) return;  // An explicit index takes precedence over timestamps.
  if (completion.timestamp && *completion.timestamp < invocation.bound.timestamp)
    throw InputError("line {}: by its time this came before the operation that ends on line {}; {}", completion.line,
                     invocation.bound.line, order_requirement);
  if (invocation.timestamp && *invocation.timestamp > bound_.timestamp)
    bound_ = {*invocation.timestamp, completion.line};
}

void EventPairer::add(const Event& event) {
  if (event.index && event.index < last_index_)
    throw InputError("line {}: the index goes back from {} to {}; {}", event.line, *last_index_, *event.index,
                     order_requirement);
  if (event.index) last_index_ = event.index;
  const int64_t index = event.index.value_or(events_seen_);
  ++events_seen_;
  if (values().text(event.process) == "nemesis") return;
  auto& operations = history_.operations_;
  Process& process = processes_[event.process];
  Operation* operation = event.outcome ? take_invocation(process.open, event) : nullptr;
  if (operation == nullptr)
    operation = &operations.emplace_back(Operation{.process = event.process,
                                                   .function = event.function,
                                                   .key = event.key,
                                                   .argument = event.value,
                                                   .not_before = process.idle_since});
  operation->line = event.line;
  operation->index = index;
  if (event.outcome) {
    operation->outcome = *event.outcome;
    operation->completed = history_.add_event();
    operation->completed_at = event.time;
    if (event.process != Cell::nil) process.idle_since = history_.events_;
    if (event.outcome == Outcome::ok) operation->result = event.value;
  } else {
    operation->invoked = history_.add_event();
    operation->invoked_at = event.time;
    process.open.push_back({static_cast<OpId>(operations.size() - 1), bound_, event.timestamp});
  }
}

}  // namespace faultline::history
