#include <filesystem>
#include <set>

#include <faultline/base/files.hpp>
#include <faultline/base/text.hpp>
#include <faultline/report/markup.hpp>
#include <faultline/report/page.hpp>
#include <faultline/report/results/failure_trace.hpp>
#include <faultline/report/results/sweep_page.hpp>
#include <faultline/report/results/text.hpp>
#include <faultline/runner/verdict.hpp>

namespace faultline::report {
namespace {

namespace fs = std::filesystem;

// The part of a report before this tag is identical whenever the same sweep is repeated.
constexpr std::string_view timing_section_tag = "<section id=\"throughput\">";

// `tag` may include attributes. `text` is escaped.
std::string render_element(std::string_view tag, std::string_view text) {
  return fmt::format("<{}>{}</{}>", tag, escape_markup(text), tag.substr(0, tag.find(' ')));
}

fs::path get_failure_page_path(const std::string& failure_file) {
  return fs::path(failure_file).replace_extension(".html");
}

std::string render_link(const fs::path& file, const std::string& directory, std::string_view text) {
  std::string url;
  // fs::relative resolves a relative path only if its first component exists, which `directory` need not yet.
  for (const char character : fs::relative(fs::absolute(file), fs::absolute(directory)).string())
    url += reflect::is_identifier_character(character) || std::string_view("/.-").contains(character)
               ? std::string(1, character)
               : fmt::format("%{:02x}", static_cast<unsigned char>(character));
  return fmt::format(R"(<a href="{}">{}</a>)", url, text);
}

std::string render_failure(const SavedFailure& saved, const std::string& program, const std::string& directory,
                           bool is_expanded) {
  constexpr size_t max_fault_count = 20;
  const FailureReport& failure = saved.failure;
  const fs::path page = get_failure_page_path(saved.file);
  std::string html = fmt::format("<details{}><summary>Seed {}, {}, fails at {}{}</summary>\n",
                                 is_expanded ? " open" : "", failure.spec.seed,
                                 format_count(failure.spec.get_fault_count(), "fault"), format_duration(failure.time),
                                 fs::exists(page) ? ": " + render_link(page, directory, "see the trace") : "");
  html += render_element("p class=\"detail\"", failure.detail) + "<ol>";
  for (const std::string& fault : std::views::take(failure.fault_descriptions, max_fault_count))
    html += render_element("li", fault);
  html += "</ol>";
  if (failure.fault_descriptions.size() > max_fault_count)
    html += render_element("p", "The trace shows the other faults.");
  return html + render_element("pre", format_replay_command(program, saved.file) + " --trace run.html") +
         "</details>\n";
}

std::string render_unsuccessful_runs(const SweepReport& sweep, const std::string& program,
                                     const std::string& directory) {
  const SweepTotals& totals = sweep.result.totals;
  std::string html;
  for (const UnsuccessfulRun* run : totals.get_first_runs_by_invariant()) {
    html += fmt::format("<section class=\"invariant {}\">", to_string(run->verdict));
    html += render_element(
        "h2", fmt::format("{}: {} {}", run->invariant, format_count(totals.runs_by_invariant.at(run->invariant), "run"),
                          run->verdict == Verdict::violation ? "failed" : "without a verdict"));
    size_t file_count = 0;
    for (const SavedFailure& saved : sweep.failures)
      if (saved.failure.invariant == run->invariant)
        html += render_failure(saved, program, directory, file_count++ == 0);
    if (file_count == 0)
      html += render_element("p class=\"detail\"", fmt::format("Seed {}: {}", run->seed, run->detail));
    else if (const uint64_t run_count = totals.runs_by_invariant.at(run->invariant); file_count < run_count)
      html += render_element("p", fmt::format("Only {} of these runs have a failure file.", file_count));
    html += "</section>\n";
  }
  return html;
}

// Sorts by ascending count, since the rarest rows show what the sweep may have missed. A full bar is `scale` or the
// largest count, whichever is greater.
std::string render_bar_chart(std::string_view id, std::string_view heading, const CountsByName& counts,
                             std::string_view unit, uint64_t scale = 1) {
  std::multimap<uint64_t, std::string> rows;
  for (const auto& [name, count] : counts) rows.emplace(count, name);
  std::string html = fmt::format("<section id=\"{}\">{}<table>\n", id, render_element("h2", heading));
  for (const auto& [count, name] : rows)
    html += fmt::format(R"(<tr{}>{}{}<td><meter max="{}" value="{}"></meter></td></tr>)"
                        "\n",
                        count == 0 ? " class=\"missed\"" : "", render_element("td", name),
                        render_element("td", count == 0 ? "never" : format_count(count, unit)),
                        std::max(scale, rows.rbegin()->first), count);
  return html + "</table>" + (rows.empty() ? render_element("p", "None.") : "") + "</section>\n";
}

CountsByName to_counts(const CounterMap& counters) { return {std::from_range, counters.sorted()}; }

std::string render_coverage(const SweepTotals& totals) {
  const SweepCoverage& coverage = totals.coverage;
  std::string html =
      totals.waivers.empty() ? "" : render_bar_chart("waivers", "Waived obligations", totals.waivers, "time");
  html += render_bar_chart("probes", "Probes: in how many runs each was reached", to_counts(totals.probes), "run",
                           totals.runs);
  html += render_bar_chart("faults", "Faults injected", to_counts(totals.faults), "time");
  if (coverage.invariants.empty() && coverage.first_runs.empty()) return html;
  CountsByName faults_by_role;
  for (const auto& [kind, counts] : coverage.faults)
    for (const auto& [role, count] : counts) faults_by_role[fmt::format("{}: {}", role, kind)] = count;
  CountsByName faults_by_step;
  for (const auto& [role, name, fault_count] : coverage.list_steps())
    faults_by_step[fmt::format("{}: {}", role.empty() ? "never reached" : role, name)] = fault_count;
  return html + render_bar_chart("invariants", "Invariants evaluated", coverage.invariants, "time") +
         render_bar_chart("roles", "Faults by role", faults_by_role, "time") +
         render_bar_chart("steps", "Sends, syncs and points that were hit by a fault", faults_by_step, "time") +
         "<section id=\"novelty\"><h2>Novelty</h2>" + render_element("p", format_coverage_growth(totals)) +
         "</section>\n";
}

std::string render_row(std::string_view name, std::string_view value) {
  return "<tr>" + render_element("td", name) + render_element("td", value) + "</tr>\n";
}

std::string render_figures(const SweepResult& result) {
  const SweepTotals& totals = result.totals;
  std::string html = "<section><h2>Metrics</h2><table>\n";
  for (const auto& [name, value] : totals.metrics.sorted()) html += render_row(name, format_metric(name, value));
  html += fmt::format("</table></section>\n{}<h2>Throughput</h2><table>\n", timing_section_tag);
  html += render_row("wall time", format_duration(result.elapsed));
  const double seconds = std::max(to_seconds(result.elapsed), 1e-6);
  for (const auto& [name, count] : {std::pair{"runs", totals.runs},
                                    {"events", totals.events},
                                    {"messages", totals.messages},
                                    {"simulated seconds", totals.simulated_microseconds / 1'000'000}})
    html += render_row(fmt::format("{} {}", format_thousands(count), name),
                       format_thousands(static_cast<uint64_t>(static_cast<double>(count) / seconds)) + " a second");
  return html + "</table></section>\n";
}

std::string render_sweep_page(const SweepReport& sweep, const std::string& program, const std::string& directory) {
  const SweepTotals& totals = sweep.result.totals;
  const auto [verdict, reason, detail] = evaluate_verdict(sweep.result);
  const std::string title =
      fmt::format("{}, {} from seed {}", sweep.scenario, format_count(totals.runs, "run"), sweep.first_seed);
  std::string body =
      fmt::format(R"(<h1>{} <span class="verdict {}">{}</span></h1><p class="faint">{}Digest {}</p>)"
                  "\n",
                  escape_markup(title), to_string(verdict), format_verdict(verdict, false),
                  sweep.settings.empty() ? "" : escape_markup(sweep.settings) + "<br>", format_digest(totals.digest));
  if (verdict == Verdict::unknown && totals.unknown == 0)
    body += render_element("p", fmt::format("No verdict ({}): {}.", reason, detail));
  if (totals.vacuous_runs > 0)
    body += render_element("p", format_count(totals.vacuous_runs, "run") + " tested nothing.");
  body += render_unsuccessful_runs(sweep, program, directory) + "<div class=\"columns\">";
  body += render_coverage(totals);
  return format_html_page(title, "report.css", body + render_figures(sweep.result) + "</div>\n");
}

std::string_view strip_timing(std::string_view page) { return page.substr(0, page.find(timing_section_tag)); }

}  // namespace

void write_failure_pages(const Scenario& scenario, const std::vector<SavedFailure>& failures,
                         const std::string& program) {
  std::set<std::string> invariants;
  for (const SavedFailure& saved : failures)
    if (invariants.insert(saved.failure.invariant).second)
      write_replay_trace(scenario, saved, program, TraceOutput(get_failure_page_path(saved.file)));
}

std::string write_sweep_page(const std::string& directory, const SweepReport& sweep, const std::string& program) {
  const std::string page = render_sweep_page(sweep, program, directory);
  const fs::path path = fs::path(directory) / "report.html";
  std::string line = "Report: " + path.string();
  if (fs::is_regular_file(path)) {
    const std::string existing = read_file(path, size_t{1} << 30);
    if (strip_timing(existing) != strip_timing(page)) {
      const std::string backup_name = fmt::format("report-{:08x}.html", hash_text(strip_timing(existing)) >> 32);
      fs::rename(path, fs::path(directory) / backup_name);  // Moves a link, and leaves its target alone.
      line += fmt::format(" (the earlier one is now {})", backup_name);
    }
  }
  write_file(path, page);
  return line + "\n";
}

}  // namespace faultline::report
