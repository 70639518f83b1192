#pragma once

// Reads the README and the pages of docs/. docs/contributing.md states the conventions for their code blocks.

#include <algorithm>
#include <ranges>
#include <string>
#include <vector>

#include "support/test.hpp"

namespace faultline::test {

using Lines = std::vector<std::string>;

inline Lines split_text(std::string_view text, char separator) {
  Lines parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(std::string_view(part));
  return parts;
}

inline Lines split_lines(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  return split_text(text, '\n');
}

inline std::string join_lines(const Lines& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  return text;
}

struct CodeBlock {
  std::string language;
  std::string image;        // From "```console image=NAME": a file of docs/ that the block's commands write.
  size_t first_line_index;  // In the page, of `lines[0]`.
  Lines lines;

  // The name in a first line such as "// main.cpp" or "# crash.csv", or an empty string.
  std::string get_file_name() const {
    if (lines.empty()) return "";
    const Lines words = split_text(lines[0], ' ');
    const bool is_comment =
        words.size() == 2 && (words[0] == "//" || words[0] == "#" || words[0] == "--" || words[0] == ";");
    return is_comment && words[1].contains('.') && !words[1].ends_with('.') ? words[1] : "";
  }
};

struct ShellCommand {
  std::string text;          // Without its prompt, its comment and its line breaks.
  size_t output_line_index;  // In the page, of `shown_output[0]`.
  Lines shown_output;
};

// In a `console` block a command starts with "$ ", and the other lines are output. In an `sh` block all are commands.
inline std::vector<ShellCommand> parse_commands(const CodeBlock& block) {
  const std::string_view prompt = block.language == "console" ? "$ " : "";
  std::vector<ShellCommand> commands;
  for (size_t index = 0; index < block.lines.size(); ++index) {
    if (!block.lines[index].starts_with(prompt)) {
      if (!commands.empty()) commands.back().shown_output.push_back(block.lines[index]);
      continue;
    }
    std::string text = block.lines[index].substr(prompt.size());
    while (text.ends_with('\\') && index + 1 < block.lines.size()) {
      const std::string& next_line = block.lines[++index];
      text.pop_back();
      text += next_line.substr(std::min(next_line.find_first_not_of(' '), next_line.size()));
    }
    text.resize(std::min(text.find(" # "), text.size()));
    text.resize(text.find_last_not_of(' ') + 1);
    commands.push_back({.text = text, .output_line_index = block.first_line_index + index + 1, .shown_output = {}});
  }
  return commands;
}

struct Page {
  std::string name;  // Its path from the root of the checkout.
  Lines lines;
  Lines prose_lines;  // Those outside code blocks.
  std::vector<CodeBlock> blocks;
};

inline Page parse_page(std::string name, std::string_view text) {
  Page page{.name = std::move(name), .lines = split_lines(text), .prose_lines = {}, .blocks = {}};
  bool is_in_block = false;
  for (size_t index = 0; index < page.lines.size(); ++index) {
    const std::string& line = page.lines[index];
    const size_t fence = line.find("```");
    if (fence == std::string::npos || fence != line.find_first_not_of(' ')) {
      (is_in_block ? page.blocks.back().lines : page.prose_lines).push_back(line);
      continue;
    }
    is_in_block = !is_in_block;
    if (!is_in_block) continue;
    const std::string info = line.substr(fence + 3);
    const size_t image = info.find("image=");
    page.blocks.push_back({.language = info.substr(0, info.find(' ')),
                           .image = image == std::string::npos ? "" : info.substr(image + 6),
                           .first_line_index = index + 1,
                           .lines = {}});
  }
  return page;
}

// The names of the files in docs/ that end with `extension`, sorted.
inline Lines list_docs(std::string_view extension) {
  Lines names;
  for (const auto& entry : std::filesystem::directory_iterator(get_source_path("docs")))
    if (entry.path().extension() == extension) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

// The README comes first.
inline std::vector<Page> read_pages() {
  std::vector<Page> pages{parse_page("README.md", read_text_file(get_source_path("README.md")))};
  for (const std::string& name : list_docs(".md"))
    pages.push_back(parse_page("docs/" + name, read_text_file(get_source_path("docs/" + name))));
  return pages;
}

}  // namespace faultline::test
