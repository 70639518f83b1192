#include <cctype>
#include <cstdlib>
#include <unistd.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <faultline/base/text.hpp>
#include <faultline/report/latency.hpp>
#include <faultline/report/text.hpp>
#include <faultline/values/reflect.hpp>

namespace faultline::report {
namespace {

std::string format_fault_list(const std::vector<std::string>& fault_descriptions, uint64_t total) {
  constexpr size_t max_listed_count = 12;
  if (fault_descriptions.empty()) return "";
  std::string text = "Faults:";
  for (size_t i = 0; i < std::min(fault_descriptions.size(), max_listed_count); ++i)
    text += fmt::format("\n{}. {}.", i + 1, fault_descriptions[i]);
  if (total > max_listed_count)
    text += fmt::format("\nand {} more, which the trace shows", format_thousands(total - max_listed_count));
  return format_paragraph(text);
}

}  // namespace

std::string format_counters(const CounterMap& counters) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : counters.sorted())
    parts.push_back(fmt::format("{} {}", name.ends_with("_seconds") ? name.substr(0, name.rfind('_')) : name,
                                format_metric(name, value)));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string format_labeled_list(std::string_view label, const std::string& list) {
  constexpr size_t width = 108;
  std::string text;
  for (size_t start = 0; start < list.size();) {
    size_t end = list.size() - start <= width ? list.size() : list.rfind(", ", start + width);
    if (end == std::string::npos || end <= start) end = list.size();
    text += indent_lines(fmt::format("{:<9}{}", start == 0 ? label : "", list.substr(start, end + 1 - start)));
    start = end + 2;
  }
  return text;
}

std::string format_violation(const std::string& invariant, const std::string& detail, Duration time) {
  return format_paragraph(
      fmt::format("At {}, {}{}{}", format_duration(time), invariant, detail.empty() ? " failed" : ": ", detail));
}

std::string format_explanation(const std::vector<std::string>& configuration,
                               const std::vector<std::string>& fault_descriptions, uint64_t fault_count,
                               const std::vector<std::string>& findings) {
  std::string text;
  if (!configuration.empty())
    text += format_paragraph(fmt::format("Drawn for this seed:\n{}", fmt::join(configuration, "\n")));
  text += format_fault_list(fault_descriptions, fault_count);
  for (const std::string& finding : findings) text += format_paragraph(finding);
  return text;
}

bool should_use_color() {
  const char* no_color = std::getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) != 0 && (no_color == nullptr || *no_color == '\0');
}

std::string format_verdict(Verdict verdict, bool color) {
  static constexpr std::array words{"ok", "FAILED", "no verdict"};
  static constexpr std::array colors{32, 31, 33};
  const auto index = static_cast<size_t>(verdict);
  return color ? fmt::format("\x1b[1;{}m{}\x1b[0m", colors.at(index), words.at(index)) : words.at(index);
}

std::string quote_shell_argument(std::string_view argument) {
  const auto is_plain = [](char character) {
    return reflect::is_identifier_character(character) || std::string_view("./-=:+,@").contains(character);
  };
  if (!argument.empty() && std::ranges::all_of(argument, is_plain)) return std::string(argument);
  std::string quoted = "'";
  for (const char character : argument) character == '\'' ? quoted += "'\\''" : quoted += character;
  return quoted + "'";
}

std::string indent_lines(std::string_view text) {
  std::string result = "  ";
  for (const char character : text)
    character == '\n' ? result += "\n  "
                      : result += std::iscntrl(static_cast<unsigned char>(character)) != 0 ? ' ' : character;
  return result + "\n";
}

std::string format_paragraph(std::string_view text) {
  const size_t end = std::min(text.find('\n'), text.size());
  return "\n" + indent_lines(text.substr(0, end)).substr(2) +
         (end < text.size() ? indent_lines(text.substr(end + 1)) : "");
}

std::string format_run_title(const std::string& scenario, const std::string& bug, uint64_t seed) {
  return fmt::format("{}{}, seed {}", scenario, bug.empty() ? "" : " with bug " + bug, seed);
}

std::string format_run(const std::string& scenario, uint64_t seed, const RunResult& result, bool color) {
  std::string text = fmt::format("{}, seed {}: {}\n", scenario, seed, format_verdict(result.verdict, color));
  text +=
      format_labeled_list("run", fmt::format("{} simulated, {}, {}, digest {}", format_duration(result.time),
                                             format_count(result.events, "event"),
                                             format_count(result.messages, "message"), format_digest(result.digest)));
  if (!result.commits.empty()) {
    const LatencySummary latency(result.commits);
    text +=
        format_labeled_list("latency", fmt::format("p50 {}, p99 {}, maximum {}, of {}", format_duration(latency.p50),
                                                   format_duration(latency.p99), format_duration(latency.max),
                                                   format_count(result.commits.size(), "commit")));
  }
  text += format_labeled_list("metrics", format_counters(result.metrics));
  text += format_labeled_list("waived", format_counters(result.waivers));
  if (result.verdict != Verdict::ok) text += format_violation(result.invariant, result.detail, result.time);
  uint64_t fault_count = 0;
  for (const auto& [kind, count] : result.faults.sorted()) fault_count += count;
  std::vector<std::string> configuration = result.configuration;
  if (!result.fault_profile.empty()) configuration.push_back(result.fault_profile);
  text += format_explanation(configuration, result.story, fault_count, result.findings);
  for (const std::string& warning : result.warnings) text += format_paragraph("Warning: " + warning);
  return text;
}

std::string format_causal_slice(const std::vector<std::string>& lines) {
  return lines.empty() ? "" : format_paragraph(fmt::format("Events that led to it:\n{}", fmt::join(lines, "\n")));
}

std::string format_metric(std::string_view name, int64_t value) {
  return name.ends_with("_seconds") ? format_duration(value * 1us)
                                    : (value < 0 ? "-" : "") + format_thousands(std::abs(value));
}

}  // namespace faultline::report
