#include <array>

#include <fmt/format.h>

#include <faultline/base/text.hpp>
#include <faultline/experiments/demo/screen.hpp>
#include <faultline/report/markup.hpp>

namespace faultline::demo {
namespace {

using report::KeyEvent;
using report::Span;

constexpr size_t column_width = 48;
constexpr size_t label_width = 12;
constexpr size_t max_timeline_line_count = 15;

// ANSI SGR codes.
enum class Color : uint8_t { plain = 0, bold = 1, red = 31, green = 32, yellow = 33 };

struct Line {
  std::string text;
  Color color = Color::plain;
};
using Column = std::vector<Line>;

// Breaks at spaces, and indents what follows the first line as far as `prefix` is long.
void add_wrapped(Column& column, const std::string& prefix, std::string_view text, Color color) {
  std::string line = prefix;
  for (const std::string_view word : split(text, " \n")) {
    if (line.size() > prefix.size() && line.size() + word.size() > column_width)
      column.push_back({std::exchange(line, std::string(prefix.size(), ' ')), color});
    (line += report::truncate_utf8(word, column_width - prefix.size())) += ' ';
  }
  column.push_back({line, color});
}

// A row of the chart, on which time is to scale.
class Bar {
 public:
  Bar(std::string_view label, Duration end)
      : text_(fmt::format("{:<{}}", label, label_width) + std::string(cells, '.')), end_(end) {}

  void fill(Duration from, Duration to, char mark) {
    for (size_t cell = get_cell_index(from); cell <= get_cell_index(to); ++cell) text_[label_width + cell] = mark;
  }
  const std::string& text() const { return text_; }

 private:
  static constexpr size_t cells = column_width - label_width;
  size_t get_cell_index(Duration time) const {
    return std::min(static_cast<size_t>(cells * to_seconds(time) / to_seconds(end_)), cells - 1);
  }

  std::string text_;
  Duration end_;
};

void add_chart(Column& column, const ProtocolRun& run, const report::TraceOverview& overview, Duration end) {
  constexpr Duration visible = 100ms;
  Bar down(std::ranges::all_of(run.trace.outages, &Trace::Outage::kills) ? "node down" : "fault", end);
  Bar locked("locks held", end);
  Bar queued("others wait", end);
  for (const Trace::Outage& one : run.trace.outages) down.fill(one.start, one.end, 'x');
  for (const Span& span : overview.spans) {
    // A span that is still open at the end of the run extends to the end of the chart.
    const Duration until = span.ending == Span::Ending::none ? end : span.end;
    if (span.kind == Span::Kind::doubt && until - span.get_start() >= visible)
      locked.fill(span.get_start(), until, '#');
    if (span.kind == Span::Kind::queued && until - span.get_start() >= visible)
      queued.fill(span.get_start(), until, '=');
  }
  column.push_back(
      {fmt::format("{:<{}}0s{:>{}}", "", label_width, format_duration(end), column_width - label_width - 2)});
  column.insert(column.end(),
                {{down.text(), Color::red}, {locked.text(), Color::yellow}, {queued.text(), Color::yellow}});
}

Column format_timeline(const std::vector<KeyEvent>& key_events) {
  constexpr std::array colors{Color::plain, Color::red, Color::yellow, Color::green, Color::red};
  Column lines;
  for (const auto& [time, kind, text, record_index] : key_events)
    add_wrapped(lines, fmt::format("{:>7.3f}s  ", to_seconds(time)), text, colors.at(static_cast<size_t>(kind)));
  if (lines.size() > max_timeline_line_count) {
    constexpr ptrdiff_t kept = max_timeline_line_count / 2;
    lines.insert(lines.erase(lines.begin() + kept, lines.end() - kept), {"     ...  (--trace shows all)"});
  }
  return lines;
}

Column format_column(const ProtocolRun& run, Duration end) {
  Column column{{fmt::format("{} ({})", run.title, run.scenario), Color::bold}, {run.subtitle}, {}};
  if (!run.input_error.empty()) {
    add_wrapped(column, "", report::truncate_utf8("Not run: " + run.input_error, 400), Color::plain);
    return column;
  }
  const report::TraceOverview overview(run.trace, run.result.time);
  add_chart(column, run, overview, end);
  column.emplace_back();
  for (Line& line : format_timeline(report::summarize_timeline(run.trace, overview).key_events))
    column.push_back(std::move(line));
  if (run.result.verdict == Verdict::unknown)
    add_wrapped(column, "", report::truncate_utf8("No verdict: " + run.result.detail, 100), Color::yellow);
  return column;
}

Column format_figures(const ProtocolRun& run) {
  const auto format_figure = [](std::string_view name, const std::string& value) {
    return Line{fmt::format("{:<34}{}", name, value), Color::bold};
  };
  const CounterMap& metrics = run.result.metrics;
  const std::string blocked = format_duration(metrics["max_blocked_seconds"] * 1us);
  return {format_figure("Longest time blocked", !run.input_error.empty()    ? "not run"
                                                : metrics["unresolved"] > 0 ? "to the end"
                                                                            : blocked),
          format_figure("Commit latency without faults", format_duration(run.commit_latency))};
}

std::string join_columns(Column left, Column right, bool color) {
  const auto format_line = [&](const Line& line, size_t width) {
    const std::string text = fmt::format("{:<{}}", line.text.substr(0, line.text.find_last_not_of(' ') + 1), width);
    return color ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(line.color), text) : text;
  };
  left.resize(std::max(left.size(), right.size()));
  right.resize(left.size());
  std::string text;
  for (size_t row = 0; row < left.size(); ++row)
    text += format_line(left[row], column_width) + (right[row].text.empty() ? " |" : " | ") +
            format_line(right[row], 0) + "\n";
  return text;
}

std::string format_heading(const FaultSchedule& schedule) {
  if (schedule.lines.empty()) return "Two commit protocols, without faults.\n";
  const ScheduleLine& line = schedule.lines.front();
  const std::string first =
      fmt::format("{} {} at {} {}", get_fault_descriptor(line.fault.kind).name, line.targets,
                  line.point.empty() ? format_duration(line.time) : line.point,
                  line.fault.length == forever ? "for good" : "for " + format_duration(line.fault.length));
  std::string text = fmt::format("Two commit protocols, one schedule: {}{}.\n", report::truncate_utf8(first, 50),
                                 schedule.lines.size() > 1 ? ", and more" : "");
  if (line.targets == "self" && line.point == "before-decision")
    text += "That is the node driving a commit, once all shards have locked and voted yes, before any decision.\n";
  if (line.targets == "self" && (line.point.starts_with("status-") || line.point.starts_with("coordinator-")))
    text += "That is the status tablet's leader; in two-phase commit, the coordinator at the same step.\n";
  return text;
}

}  // namespace

std::string format_screen(const FaultSchedule& schedule, const std::vector<ProtocolRun>& protocol_runs,
                          Duration wait_without_majority, bool color) {
  const Duration end = std::chrono::ceil<std::chrono::seconds>(
      std::max({protocol_runs[0].result.time, protocol_runs[1].result.time, Duration(1s)}));
  return fmt::format(
      "{}\n{}{}{}\n"
      "The price: a commit waits for Raft rounds, as the latencies show.\n"
      "The limit: without a majority of its status tablet, this protocol waits too. With two of the\n"
      "three replicas down for {}, a transaction stayed undecided for {}.\n\n"
      "See every message with --trace demo.html, or try another schedule with --faults FILE.csv.\n",
      format_heading(schedule),
      join_columns(format_column(protocol_runs[0], end), format_column(protocol_runs[1], end), color),
      join_columns({{}}, {}, color),
      join_columns(format_figures(protocol_runs[0]), format_figures(protocol_runs[1]), color),
      format_duration(outage_duration), format_duration(wait_without_majority));
}

}  // namespace faultline::demo
