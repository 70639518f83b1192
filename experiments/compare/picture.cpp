#include <cmath>

#include <faultline/base/text.hpp>
#include <faultline/experiments/compare/picture.hpp>
#include <faultline/experiments/compare/table.hpp>
#include <faultline/report/markup.hpp>
#include <faultline/report/svg_writer.hpp>

namespace faultline::compare {
namespace {

constexpr double picture_width = 1120;
constexpr double picture_margin = 24;
constexpr double axis_label_width = 52;
constexpr double panel_gap = 28;
constexpr double panel_width = (picture_width - 2 * picture_margin - panel_gap) / 2 - axis_label_width;
constexpr double panel_height = 140;
constexpr double character_width = 0.58;  // Relative to the font size; an upper estimate for running text.

using TextStyle = report::SvgWriter::TextStyle;
using LineStyle = report::SvgWriter::LineStyle;

constexpr TextStyle body_text{"ink", 13};
constexpr TextStyle note_text{"faint", 12};
constexpr LineStyle series_line{"accent", 2};
constexpr LineStyle p99_line{"warn", 1.2};
constexpr LineStyle offered_load_line{"faint", 1, true};

// "90s" as "1m30s", and "120s" as "2m".
std::string format_time_tick(Duration time, Duration step) {
  if (time == 0ns) return "0";
  if (step < 30s || time < 1min) return format_duration(time);
  const auto format_part = [](int64_t count, const char* unit) {
    return count == 0 ? "" : std::to_string(count) + unit;
  };
  return format_part(time / 1h, "h") + format_part(time % 1h / 1min, "m") + format_part(time % 1min / 1s, "s");
}

// The smallest of 1, 2 and 5 times a power of ten that is at least `value`, which must be positive.
double round_up_value(double value) {
  const double power = std::pow(10.0, std::floor(std::log10(value)));
  for (const double factor : {1.0, 2.0, 5.0})
    if (power * factor >= value) return power * factor;
  return power * 10;
}

// The scales that the panels of all subjects share.
struct Scales {
  Scales(std::span<const Measurement> measurements, const Timelines& timelines) : end(timelines.end) {
    double max_rate = 0;
    Duration min_latency = forever;
    Duration max_latency{};
    for (size_t index = 0; index < measurements.size(); ++index) {
      max_rate = std::max<double>(max_rate, measurements[index].rate);
      for (const TimelineBin& bin : timelines.bins[index]) {
        max_rate = std::max(max_rate, bin.commits_per_second);
        if (!bin.latency) continue;
        min_latency = std::min(min_latency, bin.latency->p50);
        max_latency = std::max(max_latency, bin.latency->p99);
      }
    }
    if (max_rate == 0) max_rate = 1;
    rate_step = round_up_value(max_rate / 4);
    rate_limit = rate_step * std::ceil(max_rate * 1.05 / rate_step);
    if (min_latency == forever) min_latency = max_latency = 1ms;
    while (latency_floor * 10 <= min_latency * 9 / 10) latency_floor *= 10;
    latency_limit = latency_floor * 10;
    while (latency_limit < max_latency) latency_limit *= 10;
  }

  // These three return a position from 0 to 1.
  double map_time(Duration time) const { return std::min(to_seconds(time) / to_seconds(end), 1.0); }
  double map_rate(double rate) const { return rate / rate_limit; }
  double map_latency(Duration latency) const {
    return std::log(to_seconds(std::max(latency, latency_floor)) / to_seconds(latency_floor)) /
           std::log(to_seconds(latency_limit) / to_seconds(latency_floor));
  }

  Duration end;
  double rate_step;
  double rate_limit;
  Duration latency_floor = 1us;
  Duration latency_limit;
};

class ComparisonPicture {
 public:
  explicit ComparisonPicture(const Scales& scales) : scales_(scales) {}

  // Adds `text` below everything drawn so far, wrapped at spaces.
  void add_paragraph(std::string_view text, const TextStyle& style) {
    const auto max_length = static_cast<size_t>((picture_width - 2 * picture_margin) / (style.size * character_width));
    std::string line;
    const auto flush_line = [&] {
      y_ += style.size * 1.45;
      svg_.add_text({picture_margin, y_}, std::exchange(line, ""), style);
    };
    for (const std::string_view word : split(text, " \n")) {
      if (!line.empty() && line.size() + word.size() >= max_length) flush_line();
      line += (line.empty() ? "" : " ") + report::truncate_utf8(word, max_length);
    }
    flush_line();
  }

  void add_space(double height) { y_ += height; }

  void add_subject(const Measurement& measurement, std::span<const TimelineBin> bins) {
    svg_.add_line({picture_margin, y_ + 14}, {picture_width - picture_margin, y_ + 14}, {"rule"});
    y_ += 18;
    add_paragraph(measurement.subject.label, {"ink", 16, true});
    add_paragraph(format_figures_sentence(measurement), body_text);
    if (measurement.find_failed_run()) add_paragraph(format_failed_runs(measurement), {"bad", 13});
    if (measurement.passed_run_count == 0) return;
    outages_ = get_outages(measurement);
    top_ = y_ + 40;
    left_ = picture_margin + axis_label_width;
    add_throughput_panel(measurement.rate, bins);
    left_ += panel_width + panel_gap + axis_label_width;
    add_latency_panel(bins);
    y_ = top_ + panel_height + 20;
  }

  std::string finish() const { return svg_.format_document("comparison", picture_width, y_ + picture_margin); }

 private:
  double get_x(Duration time) const { return left_ + panel_width * scales_.map_time(time); }
  double get_y(double position) const { return top_ + panel_height * (1 - position); }

  // The outages of all runs that passed, as far as they are on the time axis.
  std::vector<TimeRange> get_outages(const Measurement& measurement) const {
    std::vector<TimeRange> outages;
    for (const RunResult& run : measurement.runs.results)
      for (const OutageRecord& outage : run.outages)
        if (run.verdict == Verdict::ok && outage.start < scales_.end) outages.push_back({outage.start, outage.end});
    return merge_ranges(std::move(outages));
  }

  void add_frame(std::string_view title) {
    constexpr double min_labeled_width = 50;
    svg_.add_text({left_ - axis_label_width, top_ - 18}, title, {"ink", 12, true});
    for (const TimeRange& outage : outages_) {
      const double start = get_x(outage.start);
      const double width = std::max(get_x(outage.end) - start, 1.5);
      svg_.add_rectangle({start, top_}, width, panel_height, "down", 0);
      svg_.add_rectangle({start, top_ - 3}, width, 3, "bad", 0);
      if (width >= min_labeled_width)
        svg_.add_text({start + width / 2, top_ + 14}, "outage", {"bad", 12, false, "middle"});
    }
    const Duration step = round_up_step(scales_.end / 8);
    for (Duration time{}; time <= scales_.end; time += step) {
      svg_.add_line({get_x(time), get_y(0)}, {get_x(time), get_y(0) + 4}, {"faint"});
      svg_.add_text({get_x(time), get_y(0) + 17}, format_time_tick(time, step), {"faint", 12, false, "middle"});
    }
  }

  void add_horizontal_line(double position, const LineStyle& style) {
    svg_.add_line({left_, get_y(position)}, {left_ + panel_width, get_y(position)}, style);
  }

  void add_grid_line(double position, std::string_view label) {
    add_horizontal_line(position, {position == 0 ? "faint" : "rule"});
    svg_.add_text({left_ - 6, get_y(position) + 4}, label, {"faint", 12, false, "end"});
  }

  // Draws a legend entry that ends at `right`, and returns where the next one may end.
  double add_legend_entry(double right, std::string_view label, const LineStyle& style) {
    const double x = right - static_cast<double>(label.size()) * note_text.size * character_width;
    svg_.add_text({x, top_ - 18}, label, note_text);
    svg_.add_line({x - 24, top_ - 22}, {x - 5, top_ - 22}, style);
    return x - 36;
  }

  // Draws one step for each bin for which `get_position` has a value, and joins adjacent steps.
  void add_steps(std::span<const TimelineBin> bins, const LineStyle& style,
                 const std::function<std::optional<double>(const TimelineBin&)>& get_position) {
    std::optional<report::SvgWriter::Point> previous;
    for (const TimelineBin& bin : bins) {
      const std::optional<double> position = get_position(bin);
      if (!position) continue;
      const double x = get_x(bin.range.start);
      const double y = get_y(*position);
      // The extensions fill the corners, and the seams that antialiasing would leave.
      const double extension = style.width / 2;
      if (previous && previous->x == x && std::abs(previous->y - y) > extension)
        svg_.add_line(*previous, {x, y}, style);
      previous = {get_x(bin.range.end), y};
      svg_.add_line({x - extension, y}, {previous->x + extension, y}, style);
    }
  }

  void add_throughput_panel(int offered_rate, std::span<const TimelineBin> bins) {
    add_frame("Commits per second");
    for (int tick = 0; tick * scales_.rate_step <= scales_.rate_limit * 1.001; ++tick)
      add_grid_line(scales_.map_rate(tick * scales_.rate_step), fmt::format("{:g}", tick * scales_.rate_step));
    double right = left_ + panel_width;
    if (!outages_.empty()) right = add_legend_entry(right, "outage", {"bad", 3});
    if (offered_rate != 0) {
      add_horizontal_line(scales_.map_rate(offered_rate), offered_load_line);
      add_legend_entry(right, "offered load", offered_load_line);
    }
    add_steps(bins, series_line, [this](const TimelineBin& bin) { return scales_.map_rate(bin.commits_per_second); });
  }

  void add_latency_panel(std::span<const TimelineBin> bins) {
    add_frame("Commit latency, log scale");
    const bool has_few_decades = scales_.latency_limit / scales_.latency_floor <= 100;
    for (Duration tick = scales_.latency_floor; tick <= scales_.latency_limit; tick *= 10) {
      add_grid_line(scales_.map_latency(tick), format_duration(tick));
      if (has_few_decades && tick < scales_.latency_limit)
        add_grid_line(scales_.map_latency(3 * tick), format_duration(3 * tick));
    }
    add_legend_entry(add_legend_entry(left_ + panel_width, "p99", p99_line), "p50", series_line);
    add_steps(bins, p99_line, [this](const TimelineBin& bin) {
      return bin.latency.transform([this](const auto& latency) { return scales_.map_latency(latency.p99); });
    });
    add_steps(bins, series_line, [this](const TimelineBin& bin) {
      return bin.latency.transform([this](const auto& latency) { return scales_.map_latency(latency.p50); });
    });
    add_empty_labels(bins);
  }

  // Explains each wide stretch of the latency panel that has no data.
  void add_empty_labels(std::span<const TimelineBin> bins) {
    constexpr double min_labeled_width = 90;
    std::vector<TimeRange> ranges;
    for (const TimelineBin& bin : bins)
      if (!bin.latency) ranges.push_back(bin.range);
    for (const TimeRange& range : merge_ranges(std::move(ranges)))
      if (get_x(range.end) - get_x(range.start) >= min_labeled_width)
        svg_.add_text({(get_x(range.start) + get_x(range.end)) / 2, get_y(0.5) - 8}, "no commits",
                      {"ink", 13, false, "middle"});
  }

  const Scales& scales_;
  report::SvgWriter svg_;
  double y_ = picture_margin / 2;  // The bottom of what has been drawn.
  double left_ = 0;                // These two are the corner of the current panel.
  double top_ = 0;
  std::vector<TimeRange> outages_;  // Of the current subject.
};

}  // namespace

std::string render_comparison_svg(std::span<const Measurement> measurements, const Timelines& timelines,
                                  const std::vector<std::string>& conditions, const std::vector<std::string>& notes) {
  const Scales scales(measurements, timelines);
  ComparisonPicture picture(scales);
  picture.add_paragraph("Throughput and commit latency over simulated time", {"ink", 20, true});
  picture.add_space(4);
  for (const std::string& condition : conditions) picture.add_paragraph(condition, body_text);
  for (size_t index = 0; index < measurements.size(); ++index)
    picture.add_subject(measurements[index], timelines.bins[index]);
  picture.add_space(10);
  picture.add_paragraph(fmt::format("Each step of a line covers {} of all runs that passed, and places a commit at "
                                    "the time of its acknowledgement.",
                                    format_duration(timelines.bin_width)),
                        note_text);
  for (const std::string& note : notes) picture.add_paragraph(note, note_text);
  return picture.finish();
}

}  // namespace faultline::compare
