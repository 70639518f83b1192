#include <algorithm>
#include <cctype>

#include <faultline/base/csv.hpp>
#include <faultline/base/error.hpp>
#include <faultline/base/files.hpp>
#include <faultline/base/text.hpp>
#include <faultline/faults/schedule.hpp>

namespace faultline {
namespace {

// "Clock Jump" and "clock_jump" both mean "clock-jump".
std::string normalize_name(std::string_view text) {
  std::string name = to_lowercase(trim(text));
  std::ranges::replace_if(name, [](char letter) { return letter == ' ' || letter == '_'; }, '-');
  return name;
}

void parse_when(std::string_view when, ScheduleLine& line) {
  const size_t colon = when.find(':');
  if (colon == std::string_view::npos || to_lowercase(trim(when.substr(0, colon))) != "at") {
    line.time = parse_duration(when, "'when', unless it is at:POINT,");
    if (line.time == forever) throw InputError("'when' cannot be forever");
    return;
  }
  constexpr std::string_view keyword = " after ";
  // The canonical text of a point ends in its visit, so a name may contain the keyword.
  if (const size_t index = to_lowercase(when).rfind(keyword); index != std::string::npos && index > colon) {
    const std::string_view time = trim(when.substr(index + keyword.size()));
    if (!time.empty() && std::isdigit(static_cast<unsigned char>(time.front())) != 0 && !time.contains('#')) {
      line.time = parse_duration(time, "the time after 'after'");
      when = trim(when.substr(0, index));
    }
  }
  const size_t hash = std::min(when.rfind('#'), when.size());
  line.point = trim(when.substr(colon + 1, hash - colon - 1));
  if (line.point.empty()) throw InputError("'at:' needs the name of a point");
  if (hash < when.size()) line.visit = parse_unsigned(when.substr(hash + 1), "the visit after '#'", 1);
}

FaultKind parse_outage_kind(std::string_view name) {
  for (const FaultDescriptor& kind : get_fault_descriptors())
    if (kind.name == normalize_name(name) && !is_outage(kind.kind))
      throw InputError("'{}' cannot be scheduled; it occurs only as a random fault", kind.name);
  std::vector<FaultDescriptor> outages;
  std::ranges::copy_if(get_fault_descriptors(), std::back_inserter(outages), is_outage, &FaultDescriptor::kind);
  return find_by_name(outages, "fault", normalize_name(name)).kind;
}

void parse_cells(const std::vector<std::string>& cells, ScheduleLine& line) {
  parse_when(cells[0], line);
  line.fault.kind = parse_outage_kind(cells[1]);
  const FaultDescriptor& descriptor = get_fault_descriptor(line.fault.kind);
  line.targets = cells[2];
  const auto sides = split(line.targets, "|");
  if (sides.empty() || std::ranges::any_of(sides, [](std::string_view side) { return split(side, " +,;").empty(); }))
    throw InputError("'target' needs a node, role or zone, or self");
  if (static_cast<size_t>(std::ranges::count(line.targets, '|')) + 1 != sides.size() ||
      sides.size() > (descriptor.has_trait(has_two_sides) ? 2 : 1))
    throw InputError("'|' separates the two sides of a partition or one-way fault, as in 'a b | c'");
  if (!cells[3].empty() || line.fault.kind != FaultKind::clock_jump)
    line.fault.length = parse_duration(cells[3], "'for'");
  if (cells[4].empty()) return;
  if (descriptor.parse_amount == nullptr) throw InputError("'by' applies only to clock-jump and slow");
  descriptor.parse_amount(cells[4], line.fault);
}

}  // namespace

FaultSchedule FaultSchedule::parse(std::string_view csv, std::string name) {
  constexpr size_t max_line_count = 100'000;
  FaultSchedule schedule{std::move(name)};
  const auto table = parse_csv(csv, schedule.name, {{"when"}, {"fault"}, {"target"}, {"for"}, {"by", false}});
  if (table.rows.empty()) throw InputError("{} has no faults; for a run without any, use --faults none", schedule.name);
  if (table.rows.size() > max_line_count)
    throw InputError("{} has more than the limit of {}", schedule.name, format_count(max_line_count, "fault"));
  for (const auto& row : table.rows) {
    ScheduleLine& line = schedule.lines.emplace_back(ScheduleLine{fmt::format("{}:{}", schedule.name, row.line)});
    try {
      parse_cells(row.cells, line);
    } catch (const InputError& error) {
      throw InputError("{}: {}", line.location, error.what());
    }
  }
  return schedule;
}

FaultSchedule FaultSchedule::read(const std::string& path) { return parse(read_file(path, size_t{16} << 20), path); }

std::string FaultSchedule::to_csv() const {
  std::string csv = "when,fault,target,for,by\n";
  const auto quote_cell = [](std::string text) {
    for (size_t quote = text.find('"'); quote != std::string::npos; quote = text.find('"', quote + 2))
      text.insert(quote, 1, '"');
    return '"' + text + '"';
  };
  for (const auto& [location, time, point, visit, targets, fault] : lines) {
    const FaultDescriptor& descriptor = get_fault_descriptor(fault.kind);
    const std::string by = descriptor.format_amount == nullptr ? "" : descriptor.format_amount(fault);
    std::string when = format_exact_duration(time);
    if (!point.empty())
      when = quote_cell(fmt::format("at:{}#{}{}", point, visit, time > 0ns ? fmt::format(" after {}", when) : ""));
    csv += fmt::format("{},{},{},{},{}\n", when, descriptor.name, quote_cell(targets),
                       format_exact_duration(fault.length), by);
  }
  return csv;
}

void FaultSchedule::check_points(const std::vector<std::string>& points) {
  for (ScheduleLine& line : lines) {
    if (line.point.empty() || std::ranges::contains(points, line.point)) continue;
    const auto match = std::ranges::find(points, normalize_name(line.point), normalize_name);
    if (match == points.end())
      throw InputError("{}: {}", line.location, format_unknown_name("point", line.point, points));
    line.point = *match;
  }
}

}  // namespace faultline
