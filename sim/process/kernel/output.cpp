#include <fcntl.h>

#include <faultline/base/json.hpp>
#include <faultline/base/text.hpp>
#include <faultline/process/kernel/kernel.hpp>
#include <faultline/process/kernel/output.hpp>
#include <faultline/process/kernel/runtime.hpp>

namespace faultline::process {
namespace {

// The last lines that the node's programs printed.
struct Console {
  static constexpr size_t max_line_count = 12;
  static constexpr size_t max_line_size = 400;

  explicit Console(Kernel& /*kernel*/) {}

  std::deque<std::string> lines;
};

bool is_json_object(std::string_view text) try {
  if (!trim(text).ends_with('}')) return false;
  Json::parse(text);
  return true;
} catch (const std::exception&) {
  return false;
}

class OutputFile final : public OpenFile {
 public:
  OutputFile(Kernel& kernel, OutputStream stream) : OpenFile(O_WRONLY | O_APPEND), kernel_(kernel), stream_(stream) {}

  int64_t write(Task& /*task*/, std::string_view bytes, std::optional<uint64_t> /*offset*/) override {
    constexpr size_t max_partial_line_size = 16 << 20;
    partial_line_ += bytes;
    if (partial_line_.size() > max_partial_line_size) partial_line_ += '\n';
    const std::string lines = partial_line_.substr(0, partial_line_.rfind('\n') + 1);
    partial_line_.erase(0, lines.size());
    for (size_t start = 0, end = 0; start < lines.size(); start = end + 1) {
      end = lines.find('\n', start);
      handle_line(std::string_view(lines).substr(start, end - start));
    }
    // The newline after an event or an assertion may never come.
    if (stream_ != OutputStream::console && is_json_object(partial_line_))
      handle_line(std::exchange(partial_line_, ""));
    return std::ssize(bytes);
  }
  // A stream has no position, but programs that append to a file ask for one.
  int64_t seek(int64_t /*offset*/, int /*whence*/) override { return stream_ == OutputStream::console ? -ESPIPE : 0; }
  int64_t sync(Task& /*task*/) override { return stream_ == OutputStream::console ? -EINVAL : 0; }
  void get_status(struct stat& status) const override { status.st_mode = S_IFCHR | 0666; }
  std::string get_path() const override {
    constexpr std::array names{"console", "faultline/history", "faultline/metrics", "faultline/assertions"};
    return fmt::format("/dev/{}", names[std::to_underlying(stream_)]);
  }
  // The last line need not end with a newline.
  void on_descriptor_closed(Process& /*process*/) override {
    if (!partial_line_.empty() && kernel_.machine.state == Actor::State::up && weak_from_this().use_count() <= 1)
      handle_line(std::exchange(partial_line_, ""));
  }

 private:
  void handle_line(std::string_view line) {
    kernel_.machine.scheduler.digest.add(line);
    if (stream_ != OutputStream::console) {
      kernel_.synchronize_with_world();
      return kernel_.runtime.reports.handle_line(kernel_.node, stream_, line);
    }
    if (Scheduler& scheduler = kernel_.machine.scheduler; scheduler.tracing())
      scheduler.record({TraceKind::note, kernel_.node.id(), "output", std::string(line)});
    std::deque<std::string>& lines = kernel_.get_subsystem<Console>().lines;
    if (lines.size() == Console::max_line_count) lines.pop_front();
    lines.emplace_back(line.substr(0, Console::max_line_size));
    for (const ProcessPoint& point : kernel_.options.points) {
      if (point.output.empty() || !line.contains(point.output)) continue;
      kernel_.synchronize_with_world();
      kernel_.node.point(Label::intern(point.name));
    }
  }

  Kernel& kernel_;
  OutputStream stream_;
  std::string partial_line_;
};

}  // namespace

std::shared_ptr<OpenFile> open_output(Kernel& kernel, OutputStream stream) {
  return std::make_shared<OutputFile>(kernel, stream);
}

std::string format_last_output(Kernel& kernel) {
  const std::deque<std::string>& lines = kernel.get_subsystem<Console>().lines;
  return lines.empty() ? "; it printed nothing" : fmt::format("; its last output:\n  {}", fmt::join(lines, "\n  "));
}

}  // namespace faultline::process
