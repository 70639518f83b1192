#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include <faultline/base/error.hpp>
#include <faultline/base/files.hpp>
#include <faultline/report/output_file.hpp>

namespace faultline::report {
namespace {

// A file has this signature if it starts with `prefix`, after any white space, and its head contains `marker`.
struct FileSignature {
  OutputKind kind;
  std::string_view prefix;
  std::string_view marker;
};

constexpr auto file_signatures = std::to_array<FileSignature>({
    {OutputKind::junit_report, "<?xml", "<testsuite"},
    {OutputKind::junit_report, "<testsuite", ""},
    {OutputKind::trace, "<!DOCTYPE html>", R"(<script type="application/json" id="runs">)"},
    {OutputKind::trace, "<svg ", R"(id="faultline-trace")"},
    {OutputKind::trace, "<svg ", "--paper"},  // As 0.4.1 wrote it.
    {OutputKind::trace, "sequenceDiagram\n", "participant r0n"},
    {OutputKind::trace, R"({"displayTimeUnit":"ms","traceEvents":[)", ""},
    {OutputKind::trace, R"({"event":)", R"(,"time_ns":)"},
    {OutputKind::trace, R"({"run":)", R"(,"time_ns":)"},
    {OutputKind::trace, R"({"kind":"cut",)", R"(,"time_ns":)"},
});

// True if `text` starts with a record, "#12  0.000128s  ...", after any titles and truncation notes.
bool is_text_trace(std::string_view text) {
  while ((text.starts_with("== ") || text.starts_with('(')) && text.contains('\n'))
    text.remove_prefix(text.find('\n') + 1);
  int length = 0;
  std::sscanf(std::string(text.substr(0, 100)).c_str(), " #%*[0-9] %*[0-9].%*6[0-9]s%n", &length);
  return length > 0;
}

}  // namespace

void require_replaceable(const std::string& path, OutputKind kind) {
  constexpr size_t head_size = 256 << 10;
  require_writable(path);
  if (!std::filesystem::is_regular_file(path) || path == "/dev/stdout" || path == "/dev/stderr") return;
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError("cannot write {}: it exists, and cannot be read to tell what it contains", path);
  std::string head(head_size, '\0');
  head.resize(file.read(head.data(), head_size).gcount());
  head.erase(0, head.find_first_not_of(" \t\r\n"));
  const auto matches = [&](const FileSignature& signature) {
    return signature.kind == kind && head.starts_with(signature.prefix) && head.contains(signature.marker);
  };
  if (head.empty() || std::ranges::any_of(file_signatures, matches)) return;
  if (kind == OutputKind::trace && is_text_trace(head)) return;
  throw InputError("will not replace {}, which is not a {}; choose another path, or delete the file", path,
                   kind == OutputKind::trace ? "trace" : "JUnit report");
}

}  // namespace faultline::report
