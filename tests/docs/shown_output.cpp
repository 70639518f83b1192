#include "docs/shown_output.hpp"

#include <span>

namespace faultline::test {
namespace {

using LineSpan = std::span<const std::string>;

constexpr std::string_view ellipsis = "...";

bool is_omission(const std::string& line) {
  return line.ends_with(ellipsis) && line.find_first_not_of(' ') + ellipsis.size() == line.size();
}

bool matches_text(std::string_view shown, std::string_view actual) {
  const size_t prefix_size = shown.find(ellipsis);
  if (prefix_size == std::string_view::npos) return shown == actual;
  if (!actual.starts_with(shown.substr(0, prefix_size))) return false;
  for (size_t index = prefix_size; index <= actual.size(); ++index)
    if (matches_text(shown.substr(prefix_size + ellipsis.size()), actual.substr(index))) return true;
  return false;
}

bool matches_lines(LineSpan shown, LineSpan actual) {
  if (shown.empty()) return actual.empty();
  if (!is_omission(shown[0]))
    return !actual.empty() && matches_text(shown[0], actual[0]) && matches_lines(shown.subspan(1), actual.subspan(1));
  for (size_t index = 0; index <= actual.size(); ++index)
    if (matches_lines(shown.subspan(1), actual.subspan(index))) return true;
  return false;
}

// The words of `line` without their digits, since figures change more often than text.
Lines get_words_without_digits(std::string line) {
  std::erase_if(line, [](char character) { return character >= '0' && character <= '9'; });
  Lines words = split_text(line, ' ');
  std::erase(words, "");
  return words;
}

// 2 for a match, and otherwise the share of words that both lines have.
double get_similarity(const std::string& shown, const std::string& actual) {
  if (matches_text(shown, actual)) return 2;
  const Lines shown_words = get_words_without_digits(shown);
  const Lines actual_words = get_words_without_digits(actual);
  double shared_count = 0;
  for (const std::string& word : shown_words)
    if (std::ranges::contains(actual_words, word)) ++shared_count;
  return shared_count / static_cast<double>(std::max({shown_words.size(), actual_words.size(), size_t{1}}));
}

// The index of the run of lines in `actual` that is most similar to `excerpt`. The first run wins a tie.
size_t find_excerpt(LineSpan excerpt, LineSpan actual) {
  size_t best_index = 0;
  double best_score = 0;
  for (size_t index = 0; index < actual.size(); ++index) {
    double score = 0;
    for (size_t offset = 0; offset < excerpt.size() && index + offset < actual.size(); ++offset)
      score += get_similarity(excerpt[offset], actual[index + offset]);
    if (score <= best_score) continue;
    best_score = score;
    best_index = index;
  }
  return best_index;
}

// `actual`, with the ellipses of `shown` at the same words.
std::string rewrite_line(const std::string& shown, const std::string& actual) {
  if (matches_text(shown, actual)) return shown;
  const Lines shown_words = split_text(shown, ' ');
  const Lines actual_words = split_text(actual, ' ');
  std::string line;
  for (size_t index = 0; index < actual_words.size(); ++index) {
    const bool is_kept = index < shown_words.size() && matches_text(shown_words[index], actual_words[index]);
    line += (index == 0 ? "" : " ") + (is_kept ? shown_words : actual_words)[index];
    if (index + 1 == shown_words.size() && shown_words[index] == ellipsis) break;
  }
  return line;
}

}  // namespace

Lines normalize_output(std::string_view output) {
  Lines lines = split_lines(output);
  for (std::string& line : lines) {
    line.resize(line.find_last_not_of(' ') + 1);
    if (line.starts_with("  speed    ")) line = "  speed    ...";
  }
  return lines;
}

bool matches_output(const Lines& shown, const Lines& actual) { return matches_lines(shown, actual); }

Lines rewrite_output(const Lines& shown, const Lines& actual) {
  if (matches_output(shown, actual)) return shown;
  if (shown.empty()) return actual;
  Lines rewritten;
  LineSpan remaining = actual;
  for (auto first = shown.begin(); first != shown.end();) {
    if (is_omission(*first)) {
      rewritten.push_back(*first++);
      continue;
    }
    const auto last = std::find_if(first, shown.end(), is_omission);
    const LineSpan excerpt(first, last);
    if (first != shown.begin()) remaining = remaining.subspan(find_excerpt(excerpt, remaining));
    const size_t line_count = last == shown.end() ? remaining.size() : std::min(excerpt.size(), remaining.size());
    for (const std::string& line : remaining.first(line_count))
      rewritten.push_back(rewrite_line(
          std::ranges::max(excerpt, {}, [&](const std::string& candidate) { return get_similarity(candidate, line); }),
          line));
    remaining = remaining.subspan(line_count);
    first = last;
  }
  return rewritten;
}

}  // namespace faultline::test
