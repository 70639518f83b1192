#include <algorithm>
#include <array>
#include <filesystem>

#include <faultline/base/error.hpp>
#include <faultline/base/files.hpp>
#include <faultline/base/text.hpp>
#include <faultline/report/output_file.hpp>
#include <faultline/report/trace_output.hpp>

namespace faultline::report {

struct TraceOutput::Format {
  std::string_view name;
  std::string (*write)(Excerpts);
  Excerpt::Limits limits;
};

TraceOutput::TraceOutput(std::string path, std::string filter) : path_(std::move(path)), filter_(std::move(filter)) {
  static constexpr std::array<Format, 7> formats{{
      {".html", render_trace_html, {.records = 500'000, .stalled_records = 10'000}},
      {".svg", render_trace_svg, {300, true}},
      {".mmd", render_trace_mermaid, {250, true}},
      {".json", render_trace_chrome_json, {500'000}},
      {".jsonl", render_trace_json_lines, {}},
      {".txt", render_trace_text, {}},
      {".log", render_trace_text, {}},
  }};
  const std::string extension = path_ == "-" ? ".txt" : to_lowercase(std::filesystem::path(path_).extension().string());
  format_ = &find_by_name(formats, "--trace extension", extension);
  if (path_ != "-") require_replaceable(path_, OutputKind::trace);
}

bool TraceOutput::is_html() const { return format_->write == render_trace_html; }

void TraceOutput::write(const std::vector<TracedRun>& runs) const {
  const auto has_match = [&](const TracedRun& run) {
    const RecordSet matches = filter_.matches(run.trace);
    return std::find(matches.begin(), matches.end(), true) != matches.end();
  };
  if (!filter_.empty() && std::ranges::none_of(runs, has_match))
    throw InputError("--only: no event matches '{}'; see the fields that events have with --trace -",
                     filter_.get_text());
  std::vector<Excerpt> excerpts;
  excerpts.reserve(runs.size());

  for (const TracedRun& run : runs) excerpts.emplace_back(run, filter_, format_->limits);
  const std::string contents = format_->write(excerpts);
  if (path_ == "-") return fmt::print("{}", contents);
  require_replaceable(path_, OutputKind::trace);
  write_file(path_, contents);
}

}  // namespace faultline::report
