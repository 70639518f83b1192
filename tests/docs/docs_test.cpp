#include <set>

#include "docs/pages.hpp"

namespace faultline::test {
namespace {

// The fragments that link to the headings of `page`, as GitHub forms them.
std::set<std::string> get_anchors(const Page& page) {
  std::set<std::string> anchors;
  for (const std::string& line : page.prose_lines) {
    if (!line.starts_with('#')) continue;
    std::string anchor;
    for (const unsigned char character : line.substr(line.find(' ') + 1)) {
      if (character == ' ') anchor += '-';
      if (std::isalnum(character) || character == '-' || character == '_')
        anchor += static_cast<char>(std::tolower(character));
    }
    anchors.insert(anchor);
  }
  return anchors;
}

// The targets of the links of `page`, except for URLs.
Lines get_local_links(const Page& page) {
  Lines targets;
  for (const std::string& line : page.prose_lines) {
    for (size_t start = line.find("]("); start != std::string::npos; start = line.find("](", start + 1)) {
      std::string target = line.substr(start + 2, line.find(')', start) - start - 2);
      if (target.find_first_of(": ") == std::string::npos) targets.push_back(std::move(target));
    }
  }
  return targets;
}

// Whether `block` may hold output that no test compares with a command's.
bool is_unchecked_output(const CodeBlock& block) {
  if (block.language == "console") return block.lines.empty() || !block.lines[0].starts_with("$ ");
  const std::set<std::string> source_languages{"cmake", "cpp", "python", "sh", "sql", "toml", "yaml"};
  return !source_languages.contains(block.language) && block.get_file_name().empty();
}

}  // namespace

TEST_CASE("the README shows the example that is compiled and run") {
  CHECK_THAT(read_text_file(get_source_path("README.md")),
             contains(read_text_file(get_source_path("experiments/examples/quickstart/id_set_test.cpp"))));
}

TEST_CASE("every link between the docs leads to a file and heading, and the README leads to every page") {
  std::vector<Page> pages = read_pages();
  const Lines readme_links = get_local_links(pages[0]);
  for (const std::string& name : list_docs(".md"))
    if (!std::ranges::contains(readme_links, "docs/" + name)) FAIL_CHECK("the README does not link docs/" << name);

  pages.push_back(parse_page("CHANGELOG.md", read_text_file(get_source_path("CHANGELOG.md"))));
  for (const Page& page : pages) {
    for (const std::string& link : get_local_links(page)) {
      const Lines parts = split_text(link, '#');
      std::filesystem::path path = get_source_path(page.name);
      if (!parts.at(0).empty()) path.replace_filename(parts[0]);
      if (!std::filesystem::exists(path))
        FAIL_CHECK(page.name << " links the missing file " << link);
      else if (parts.size() > 1 && !get_anchors(parse_page(path, read_text_file(path))).contains(parts[1]))
        FAIL_CHECK(page.name << " links the missing heading " << link);
    }
  }
}

TEST_CASE("a block that names a file of the checkout quotes that file") {
  for (const Page& page : read_pages()) {
    for (const CodeBlock& block : page.blocks) {
      if (!block.get_file_name().contains('/')) continue;
      INFO(page.name << ":" << block.first_line_index);
      CHECK_THAT(read_text_file(get_source_path(block.get_file_name())),
                 contains(join_lines({block.lines.begin() + 1, block.lines.end()})));
    }
  }
}

TEST_CASE("every output and picture in the docs comes from a command that the tests run") {
  Lines unchecked_images = list_docs(".svg");
  for (const Page& page : read_pages()) {
    for (const CodeBlock& block : page.blocks) {
      if (block.language == "console") std::erase(unchecked_images, block.image);
      if (is_unchecked_output(block))
        FAIL_CHECK(page.name << ":" << block.first_line_index
                             << ": put output in a console block after its command, or name the block's language");
    }
  }
  for (const std::string& image : unchecked_images) FAIL_CHECK("no console block has image=" << image);
}

TEST_CASE("a block of output without a command is recognized") {
  const auto is_unchecked = [](std::string_view text) {
    return is_unchecked_output(parse_page("", text).blocks.at(0));
  };
  CHECK(is_unchecked("```\nok\n```"));
  CHECK(is_unchecked("  ```text\n  ok\n  ```"));
  CHECK(is_unchecked("```json\n{}\n```"));
  CHECK(is_unchecked("```console\nok\n$ faultline demo\n```"));
  CHECK_FALSE(is_unchecked("```console\n$ faultline demo\nok\n```"));
  CHECK_FALSE(is_unchecked("```csv\n# crash.csv\nwhen,fault,target,for\n```"));
}

}  // namespace faultline::test
