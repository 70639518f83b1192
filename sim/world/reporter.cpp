#include <faultline/world/reporter.hpp>

namespace faultline {
namespace {

TraceTag classify_state(std::string_view name, std::string_view value) {
  if (name.starts_with("in doubt")) return TraceTag::in_doubt;
  if (name.starts_with("queued")) return TraceTag::queued;
  return value.starts_with("leader") ? TraceTag::leader : TraceTag::none;
}

}  // namespace

void Instrumentation::report_violation(Label name, fmt::string_view detail, fmt::format_args args) {
  scheduler_.fail(name.text, fmt::vformat(detail, args));
}

void Instrumentation::count_commit(Duration latency) {
  if (!is_actor_up()) return;
  count_success();
  count("acknowledged");
  count("max_latency_seconds", latency);
  if (scheduler_.explaining()) scheduler_.result.commits.push_back({scheduler_.now(), latency});
}

void Instrumentation::record(TraceKind kind, std::string_view name, std::string text) {
  if (!is_actor_up()) return;
  const TraceTag tag = kind == TraceKind::state ? classify_state(name, text) : TraceTag::none;
  scheduler_.record({.kind = kind, .node = actor_.id, .name = std::string(name), .text = std::move(text), .tag = tag});
}

void Instrumentation::show_range(std::string_view name, TraceKeyRange range) {
  if (!tracing() || !is_actor_up()) return;
  auto& ranges = scheduler_.trace()->ranges;
  scheduler_.record({.kind = TraceKind::state,
                     .node = actor_.id,
                     .name = fmt::format("range of {}", name),
                     .text = fmt::format("{} {}", range.space, range.label),
                     .range = static_cast<uint32_t>(ranges.size())});
  ranges.push_back(std::move(range));
}

void Instrumentation::hide_range(std::string_view name) {
  if (tracing()) hide(fmt::format("range of {}", name));
}

void Instrumentation::show_witness(Witness witness) {
  if (tracing()) scheduler_.trace()->witnesses.push_back(std::move(witness));
}

}  // namespace faultline
