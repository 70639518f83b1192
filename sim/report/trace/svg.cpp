// A static space-time diagram with the timeline summary below it.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include <faultline/base/format.hpp>
#include <faultline/report/markup.hpp>
#include <faultline/report/svg_writer.hpp>
#include <faultline/report/trace/axis.hpp>
#include <faultline/report/trace/formats.hpp>
#include <faultline/report/trace/timeline_summary.hpp>

namespace faultline::report {
namespace {

constexpr double default_width = 1000;
constexpr double margin = 16;
constexpr double gutter = 106;
constexpr double bar_height = 14;
constexpr double character_width = 6.3;
constexpr double badge_radius = 7.5;

std::string_view get_color(KeyEvent::Kind kind) {
  static constexpr std::array colors{"faint", "bad", "warn", "good", "bad"};
  return colors.at(static_cast<size_t>(kind));
}

double estimate_text_width(std::string_view text) { return character_width * static_cast<double>(text.size()); }

// Consecutive key events that share a badge on the ruler, because their own badges would overlap.
struct Badge {
  std::string format_label() const { return first == last ? std::to_string(first) : fmt::format("{}-{}", first, last); }
  double get_center() const { return std::midpoint(first_x, last_x); }
  double get_half_width() const {
    return std::max((last_x - first_x) / 2 + badge_radius, estimate_text_width(format_label()) / 2 + 3);
  }

  size_t first, last;  // Their numbers in the list.
  double first_x, last_x;
  KeyEvent::Kind kind;
};

void add_or_merge(std::vector<Badge>& badges, Badge badge) {
  while (!badges.empty() &&
         badges.back().get_center() + badges.back().get_half_width() >= badge.get_center() - badge.get_half_width()) {
    const Badge& previous = badges.back();
    const bool has_fault = previous.kind == KeyEvent::Kind::fault || badge.kind == KeyEvent::Kind::fault;
    badge = {previous.first, badge.last, previous.first_x, badge.last_x,
             has_fault ? KeyEvent::Kind::fault : std::max(previous.kind, badge.kind)};
    badges.pop_back();
  }
  badges.push_back(badge);
}

// Draws one excerpt into `svg`, downward from `top`.
class SvgDiagram {
 public:
  SvgDiagram(const Excerpt& excerpt, SvgWriter& svg, double top)
      : excerpt_(excerpt),
        trace_(excerpt.trace),
        svg_(svg),
        axis_(excerpt, gutter, default_width - gutter - margin),
        y_(top) {
    const TimelineSummary summary = summarize_timeline(trace_, excerpt.overview, excerpt.run.critical_event);
    draw_title(summary.headline);
    const double ruler = y_ += 20;
    y_ += 26;
    lay_out_lanes();
    draw_ruler(ruler);
    draw_lanes();
    draw_outages();
    draw_messages();
    draw_bars();
    draw_labels();
    draw_badges(summary.key_events, ruler + 14);
    draw_summary(summary);
  }

  double get_right() const { return axis_.get_ticks().back().x; }
  double get_bottom() const { return y_ + margin; }

 private:
  struct Lane {
    std::vector<std::vector<const Span*>> rows;
    double top = 0;
    double line = 0;
  };
  struct Box {
    double left, right, y;
  };
  struct MessageLabel {
    SvgWriter::Point position;
    std::string text;
    bool is_lost;
  };

  double get_x(const TraceRecord& record) const { return axis_.get_x(record.time, record.event); }

  void draw_caption(double left, double width, double y, std::string_view text, const SvgWriter::TextStyle& style) {
    if (width > 36)
      svg_.add_text({left + 4, y}, truncate_utf8(text, static_cast<size_t>((width - 6) / character_width)), style);
  }

  void draw_title(const std::string& full_headline) {
    constexpr double title_character_width = 8;
    const std::string headline = truncate_utf8(full_headline, 50);
    const auto line_length = static_cast<size_t>((get_right() - margin) / title_character_width);
    y_ += 26;
    svg_.add_text({margin, y_}, truncate_utf8(excerpt_.run.title, line_length - headline.size()),
                  {.size = 15, .is_bold = true});
    svg_.add_text({get_right(), y_}, headline,
                  {excerpt_.overview.verdict != nullptr ? "bad" : "warn", 15, true, "end"});
  }

  // Leaders of a numbered group are drawn only if the events shown mention it.
  bool is_drawn(const Span& span, const RecordSet& matching, const std::string& shown_text) const {
    if (span.kind == Span::Kind::state || span.kind == Span::Kind::range ||
        !excerpt_.covers(span.get_start(), span.end))
      return false;
    const std::string& name = span.record->name;
    const size_t space = name.find(' ');
    if (span.kind == Span::Kind::leader)
      return space == std::string::npos || contains_field(shown_text, name.substr(0, space), name.substr(space + 1));
    return matching[span.record_index];
  }

  void lay_out_lanes() {
    constexpr size_t max_row_count = 5;
    std::string shown_text;
    for (const size_t index : excerpt_.record_indexes) {
      const TraceRecord& record = trace_.records[index];
      shown_text += record.name + " " + record.text + "\n";
      if (record.node && record.kind != TraceKind::boot) lanes_[record.node];
      if (record.peer) lanes_[record.peer];
    }
    const RecordSet matching = TraceFilter(excerpt_.filter).matches(trace_);
    for (const Span& span : excerpt_.overview.spans) {
      if (!lanes_.contains(span.record->node) || !is_drawn(span, matching, shown_text)) continue;
      auto& rows = lanes_[span.record->node].rows;
      auto row = std::ranges::find_if(rows, [&](const auto& spans) { return spans.back()->end <= span.get_start(); });
      if (row != rows.end())
        row->push_back(&span);
      else if (rows.size() < max_row_count || span.kind == Span::Kind::doubt)
        rows.push_back({&span});
      else
        ++omitted_bar_count_;
    }
    for (auto& [node, lane] : lanes_) {
      lane.top = y_;
      lane.line = y_ + 20;
      y_ = lane.line + std::max(18.0, 8 + (bar_height + 1) * static_cast<double>(lane.rows.size()));
    }
  }

  void draw_ruler(double y) {
    double free_from = 0;
    for (const Axis::Tick& tick : axis_.get_ticks()) {
      if (tick.x < free_from || tick.x > get_right() - 40) continue;
      svg_.add_text({tick.x + 3, y}, format_duration(tick.time), {"faint"});
      svg_.add_line({tick.x, y - 9}, {tick.x, y_}, {"grid"});
      free_from = tick.x + 80;
    }
  }

  void draw_lanes() {
    for (const auto& [node, lane] : lanes_) {
      svg_.add_text({margin, lane.line + 4}, truncate_utf8(trace_.name_of(node), 13), {.size = 12, .is_bold = true});
      svg_.add_line({gutter, lane.line}, {get_right(), lane.line}, {"rule", 2});
    }
  }

  void draw_outages() {
    for (const auto& [outage, node, start_event, end, end_event] : excerpt_.overview.outages) {
      if (!lanes_.contains(node) || !excerpt_.covers(outage->start, end)) continue;
      const double left = axis_.get_x(outage->start, start_event);
      const double width = std::max(axis_.get_x(end, end_event) - left, 2.0);
      const Lane& lane = lanes_[node];
      svg_.add_rectangle({left, lane.top + 1}, width, lane.line - lane.top + 4, outage->kills ? "down" : "hindered");
      draw_caption(left + 4, width - 4, lane.top + 13, width > 150 ? outage->sentence : outage->kind,
                   {.color = "bad", .is_bold = true});
      occupied_boxes_.push_back({left, left + std::min(width, estimate_text_width(outage->sentence)), lane.top + 13});
    }
  }

  void draw_bars() {
    for (const auto& [node, lane] : lanes_) {
      for (double y = lane.line + 6; const auto& row : lane.rows) {
        for (const Span* span : row) {
          const double left = get_x(*span->record);
          const double width = std::max(axis_.get_x(span->end, span->end_event) - left, 2.0);
          const bool is_wait = span->kind != Span::Kind::leader;
          svg_.add_rectangle({left, y}, width, bar_height, to_string(span->kind));
          draw_caption(left, width, y + 11,
                       span->format_label() + (is_wait ? ", " + format_duration(span->get_duration()) : ""), {});
        }
        y += bar_height + 1;
      }
    }
  }

  void draw_messages() {
    std::map<uint64_t, const TraceRecord*> sends;
    std::set<std::pair<uint64_t, NodeId>> dots;
    for (const size_t index : excerpt_.record_indexes) {
      const TraceRecord& record = trace_.records[index];
      const double x = get_x(record);
      if (record.kind == TraceKind::verdict)
        svg_.add_line({x, lanes_.empty() ? y_ : lanes_.begin()->second.top}, {x, y_}, {"bad", 2});
      if (!lanes_.contains(record.node) || (record.kind == TraceKind::boot && record.time == 0ns)) continue;
      const double y = lanes_[record.node].line;
      if (record.kind == TraceKind::send)
        sends[record.message] = &record;
      else if (const auto send = sends.find(record.message); send != sends.end() && record.kind != TraceKind::fault)
        draw_arrow(*send->second, x, y, record.kind == TraceKind::drop);
      if (record.kind == TraceKind::sync)
        svg_.add_rectangle({x - 3.5, y - 3.5}, 7, 7, "accent");
      else if (record.kind != TraceKind::drop && dots.emplace(record.event, record.node).second)
        svg_.add_circle({x, y}, 2.2, "ink");
    }
  }

  void draw_arrow(const TraceRecord& send, double x2, double y2, bool is_lost) {
    const double x1 = get_x(send);
    const double y1 = lanes_[send.node].line;
    if (y1 == y2) return;
    if (is_lost) {
      y2 += y1 < y2 ? -22 : 9;
      svg_.add_line({x1, y1}, {x2, y2}, {.color = "bad", .is_dashed = true});
      for (const double side : {-3.0, 3.0}) svg_.add_line({x2 - 3, y2 - side}, {x2 + 3, y2 + side}, {"bad", 1.6});
    } else {
      svg_.add_arrow({x1, y1}, {x2, y2}, 2, "message");
    }
    const std::string label = truncate_utf8(get_message_label(send), 28);
    if (labeled_.contains({send.event, label})) return;
    const double half = estimate_text_width(label) / 2;
    // Just above a lane's line there are no bars.
    for (const auto& [node, lane] : lanes_) {
      const double y = lane.line - 7;
      const double x = std::lerp(x1, x2, (y - y1) / (y2 - y1));
      const auto collides = [&](const Box& box) {
        return std::abs(box.y - y) < 10 && box.left < x + half + 3 && x - half - 3 < box.right;
      };
      if (y < std::min(y1, y2) || y > std::max(y1, y2) || std::ranges::any_of(occupied_boxes_, collides)) continue;
      labeled_.emplace(send.event, label);
      occupied_boxes_.push_back({x - half, x + half, y});
      labels_.push_back({{x, y - 1}, label, is_lost});
      return;
    }
  }

  void draw_labels() {
    for (const auto& [position, text, is_lost] : labels_) {
      const double width = 0.9 * estimate_text_width(text);
      svg_.add_rectangle({position.x - width / 2, position.y - 9}, width, 11, "paper");
      svg_.add_text(position, text, {.color = is_lost ? "bad" : "ink", .anchor = "middle"});
    }
  }

  void draw_badge(const Badge& badge, double y) {
    const double half_width = badge.get_half_width();
    svg_.add_rectangle({badge.get_center() - half_width, y - badge_radius}, 2 * half_width, 2 * badge_radius,
                       get_color(badge.kind), badge_radius);
    svg_.add_text({badge.get_center(), y + 3.5}, badge.format_label(), {"paper", 10, true, "middle"});
  }

  // A tick below the badge marks the position of each key event.
  void draw_badges(const std::vector<KeyEvent>& key_events, double y) {
    std::vector<Badge> badges;
    for (size_t number = 0; const auto& [time, kind, text, index] : key_events) {
      ++number;
      if (!excerpt_.covers(time, time)) continue;
      const double x = index == KeyEvent::no_record ? get_right() : get_x(trace_.records[index]);
      svg_.add_line({x, y}, {x, y + badge_radius + 5}, {get_color(kind), 1.5});
      add_or_merge(badges, {number, number, x, x, kind});
    }
    for (const Badge& badge : badges) draw_badge(badge, y);
  }

  void draw_summary(const TimelineSummary& summary) {
    constexpr size_t max_line_length = 125;
    std::string scope = excerpt_.filter.empty() ? "" : truncate_utf8(excerpt_.filter, 80) + " only; ";
    if (omitted_bar_count_ > 0) scope += format_count(omitted_bar_count_, "bar") + " not drawn; ";
    y_ += 12;
    svg_.add_text({get_right(), y_}, scope + "idle time is compressed", {.color = "faint", .anchor = "end"});
    for (size_t number = 0; const KeyEvent& key_event : summary.key_events) {
      ++number;
      y_ += 18;
      draw_badge({number, number, margin + 8, margin + 8, key_event.kind}, y_ - 4);
      svg_.add_text({gutter - 10, y_}, format_duration(key_event.time), {.color = "faint", .anchor = "end"});
      const std::string& detail = excerpt_.run.result.detail;
      const bool has_detail = key_event.kind == KeyEvent::Kind::verdict && !detail.empty();
      svg_.add_text({gutter, y_}, truncate_utf8(key_event.text + (has_detail ? ": " + detail : ""), max_line_length),
                    {.size = 13});
    }
    for (const std::string& note : {format_omitted_events(summary), excerpt_.truncation_note})
      if (!note.empty()) svg_.add_text({gutter, y_ += 18}, note, {"faint"});
  }

  const Excerpt& excerpt_;
  const Trace& trace_;
  SvgWriter& svg_;
  Axis axis_;
  double y_;
  std::map<NodeId, Lane> lanes_;
  size_t omitted_bar_count_ = 0;
  std::vector<Box> occupied_boxes_;
  std::set<std::pair<uint64_t, std::string>> labeled_;
  std::vector<MessageLabel> labels_;
};

}  // namespace

std::string render_trace_svg(Excerpts excerpts) {
  SvgWriter svg;
  double width = default_width;
  double height = 0;
  for (const Excerpt& excerpt : excerpts) {
    const SvgDiagram diagram(excerpt, svg, height);
    width = std::max(width, diagram.get_right() + margin);
    height = diagram.get_bottom();
  }
  return svg.format_document("faultline-trace", width, height);
}

}  // namespace faultline::report
