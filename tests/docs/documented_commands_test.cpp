// Runs the commands of each page in a directory of its own. FAULTLINE_REWRITE=1 replaces the outputs and pictures that
// the pages show with the actual ones, to be reviewed as a diff.

#include <set>

#include "docs/shown_output.hpp"
#include "support/program.hpp"

namespace faultline::test {
namespace {

// Gives `directory` the files that `page` shows, the examples, the programs that are built from the pages, and a
// failure file named FILE.
void prepare_directory(const TemporaryDirectory& directory, const Page& page) {
  for (const CodeBlock& block : page.blocks)
    if (const std::string name = block.get_file_name(); !name.empty() && !name.contains('/'))
      directory.write(name, join_lines(block.lines));
  directory.write("FILE", read_text_file(get_source_path("tests/data/failures/vote-before-prepare-is-durable.json")));
  std::filesystem::create_directory_symlink(get_source_path("experiments"), directory.path("experiments"));
  std::filesystem::create_directory_symlink(FAULTLINE_DOCUMENTED_PROGRAMS, directory.path("build"));
}

// `command`, with "./dev run" spelled "faultline".
std::string normalize_command(const std::string& command) {
  constexpr std::string_view wrapper = "./dev run ";
  return command.starts_with(wrapper) ? "faultline " + command.substr(wrapper.size()) : command;
}

// The result's `out` includes standard error, as on a terminal.
ProgramResult run_command(const TemporaryDirectory& directory, const std::string& command) {
  const std::string program_directory = std::filesystem::path(FAULTLINE_PROGRAM).parent_path();
  return run_shell(directory, "PATH='" + program_directory + "':$PATH\n{ " + command + "\n} 2>&1");
}

// The same command with less work. It is empty for a synopsis, for a command of another program, and for a command
// that needs a debugger or other shards.
std::string reduce_command(const std::string& command) {
  if (!command.starts_with("faultline ") || command.starts_with("faultline merge")) return "";
  const Lines words = split_text(command, ' ');
  std::string reduced;
  for (size_t index = 0; index < words.size(); ++index) {
    std::string word = words[index];
    if (word == "NAME" || word == "SCENARIO" || word == "--break-at") return "";
    if (word == "--runs") {
      ++index;
      continue;
    }
    if (index > 0 && words[index - 1] == "--for") word = "100ms";
    if (word.ends_with("crash-600s.csv")) word.replace(word.rfind("600"), 3, "60");
    reduced += word + ' ';
  }
  if (words[1] == "sweep") return reduced + (command.contains(".toml") ? "--runs 3" : "--runs 16") + " --no-shrink";
  if (command.contains("experiment bug-hunt")) return reduced + "--set bugs=recovery-aborts-live-prepare";
  return reduced;
}

// Whether the purpose of `command` may be to show a violation.
bool may_find_violation(const std::string& command) {
  return command.contains("--bug") || command.contains("FILE") ||
         (command.starts_with("faultline sweep") && (command.contains("--set") || command.contains("failing")));
}

// Runs the commands of the console blocks of `page`, and returns the page's text with their actual outputs.
std::string run_console_blocks(const Page& page, const TemporaryDirectory& directory) {
  Lines lines;
  size_t copied_count = 0;
  const auto copy_until = [&](size_t line_index) {
    while (copied_count < line_index) lines.push_back(page.lines[copied_count++]);
  };
  for (const CodeBlock& block : page.blocks) {
    if (block.language != "console") continue;
    for (const ShellCommand& command : parse_commands(block)) {
      const ProgramResult result = run_command(directory, normalize_command(command.text));
      INFO(page.name << ":" << command.output_line_index << ": " << command.text << "\n" << result.out);
      // This holds under FAULTLINE_REWRITE too, so that a rewrite cannot accept a changed verdict.
      const std::string shown_text = join_lines(command.shown_output);
      REQUIRE(result.status == (shown_text.contains(": FAILED") || shown_text.contains(": invalid") ? 1 : 0));
      copy_until(command.output_line_index);
      lines.append_range(rewrite_output(command.shown_output, normalize_output(result.out)));
      copied_count += command.shown_output.size();
    }
  }
  copy_until(page.lines.size());
  return join_lines(lines);
}

// Checks that the file `name` of the checkout holds `actual_text`, or makes it so under FAULTLINE_REWRITE.
void check_or_rewrite(const TemporaryDirectory& directory, const std::string& name, const std::string& actual_text) {
  const std::string path = get_source_path(name);
  if (read_text_file(path) == actual_text) return;
  if (std::getenv("FAULTLINE_REWRITE")) return write_file(path, actual_text);
  directory.write("actual", actual_text);
  FAIL_CHECK(name << " differs from the actual output. FAULTLINE_REWRITE=1 applies this change:\n"
                  << run_shell(directory, "diff -u '" + path + "' actual | cut -c-200 | head -100").out);
}

}  // namespace

TEST_CASE("the outputs and pictures that the docs show are those of their commands") {
  if (!is_optimized_build) SKIP_TEST("it needs an optimized build");
  for (const Page& page : read_pages()) {
    DYNAMIC_SECTION(page.name) {
      const TemporaryDirectory directory;
      prepare_directory(directory, page);
      check_or_rewrite(directory, page.name, run_console_blocks(page, directory));
      for (const CodeBlock& block : page.blocks)
        if (!block.image.empty())
          check_or_rewrite(directory, "docs/" + block.image, read_text_file(directory.path(block.image)));
    }
  }
}

TEST_CASE("the commands that the docs show without output are accepted, and reach a verdict") {
  if (!is_optimized_build) SKIP_TEST("it needs an optimized build");
  const std::vector<Page> pages = read_pages();
  std::set<std::string> tested_commands;
  for (const Page& page : pages)
    for (const CodeBlock& block : page.blocks)
      if (block.language == "console")
        for (const ShellCommand& command : parse_commands(block))
          tested_commands.insert(reduce_command(normalize_command(command.text)));

  int run_count = 0;
  for (const Page& page : pages) {
    const TemporaryDirectory directory;
    prepare_directory(directory, page);
    for (const CodeBlock& block : page.blocks) {
      if (block.language != "sh") continue;
      for (const ShellCommand& command : parse_commands(block)) {
        const std::string reduced = reduce_command(normalize_command(command.text));
        if (reduced.empty() || !tested_commands.insert(reduced).second) continue;
        const ProgramResult result = run_command(directory, reduced);
        INFO(page.name << ":" << command.output_line_index << ": " << reduced << "\n" << result.out);
        CHECK(result.status <= (may_find_violation(reduced) ? 1 : 0));
        ++run_count;
      }
    }
  }
  CHECK(run_count > 20);
}

}  // namespace faultline::test
