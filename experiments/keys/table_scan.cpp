#include <algorithm>
#include <array>

#include <faultline/base/hash.hpp>
#include <faultline/base/progress_line.hpp>
#include <faultline/base/text.hpp>
#include <faultline/experiments/keys/cell_values.hpp>
#include <faultline/experiments/keys/table_scan.hpp>

namespace faultline::keys {
namespace {

// Bernoulli sampling: keeps the rows whose hash is below a threshold, which is lowered whenever the sample exceeds its
// limits. Unlike taking every n-th row, this cannot alias with a periodic pattern in the data.
class RowSample {
 public:
  RowSample(size_t columns, const ScanLimits& limits) : limits_(limits), columns_(columns) {}

  void observe(uint64_t row, const auto& cells) {
    const uint64_t number = hash_pair(0, row);
    if (number > threshold_) return;
    numbers_.push_back(number);
    for (size_t column = 0; column < columns_.size(); ++column)
      bytes_ += get_memory_size(columns_[column].emplace_back(cells[column]));
    while (numbers_.size() > 1 && (numbers_.size() > limits_.sample_rows || bytes_ > limits_.sample_bytes)) shrink();
  }

  std::vector<std::string>& get_column(size_t index) { return columns_[index]; }

 private:
  static size_t get_memory_size(const std::string& cell) { return sizeof(std::string) + cell.size(); }

  void shrink() {
    threshold_ -= threshold_ / 4;
    bytes_ = 0;
    for (auto& cells : columns_) {
      size_t kept = 0;
      for (size_t row = 0; row < cells.size(); ++row) {
        if (numbers_[row] > threshold_) continue;
        bytes_ += get_memory_size(cells[row]);
        cells[kept++].swap(cells[row]);
      }
      cells.resize(kept);
    }
    std::erase_if(numbers_, [&](uint64_t number) { return number > threshold_; });
  }

  ScanLimits limits_;
  std::vector<std::vector<std::string>> columns_;
  std::vector<uint64_t> numbers_;
  uint64_t threshold_ = UINT64_MAX;
  size_t bytes_ = 0;
};

class Scanner {
 public:
  Scanner(size_t columns, const ScanLimits& limits) : limits_(limits), counters_(columns), sample_(columns, limits) {}

  void add(const auto& cells) {
    for (size_t column = 0; column < counters_.size(); ++column) counters_[column].add(cells[column]);
    sample_.observe(rows_++, cells);
    if (rows_ % 1024 == 0) enforce_memory_limit();
  }

  TableScan finish() {
    TableScan scan{.rows = rows_};
    for (size_t column = 0; column < counters_.size(); ++column)
      scan.columns.push_back(
          {counters_[column].finish(sample_.get_column(column)), std::move(sample_.get_column(column))});
    return scan;
  }

 private:
  void enforce_memory_limit() {
    size_t get_buffered_count = 0;
    for (const auto& counter : counters_) get_buffered_count += counter.get_buffered_count();
    if (get_buffered_count > limits_.fingerprints)
      std::ranges::max_element(counters_, {}, &ValueCounter::get_buffered_count)->halve_partitions();
    if (rows_ % (1 << 18) == 0) progress_.show("read " + format_count(rows_, "row"));
  }

  ScanLimits limits_;
  std::vector<ValueCounter> counters_;
  RowSample sample_;
  uint64_t rows_ = 0;
  ProgressLine progress_;
};

bool has_totals_label(std::string_view label) {
  constexpr std::array labels{"total", "totals", "grand total", "sum"};
  if (label.empty() || !std::string_view("TtGgSs").contains(label[0])) return false;
  if (label.ends_with(':')) label.remove_suffix(1);
  return std::ranges::contains(labels, to_lowercase(label));
}

// True if `row` has only units such as "kg" or "$", each above a number in `below`.
bool is_row_of_units(const std::vector<std::string>& row, std::span<const std::string_view> below) {
  const auto is_number = [](std::string_view cell) {
    return parse_number_cell(cell, false) || parse_number_cell(cell, true);
  };
  for (size_t column = 0; column < row.size(); ++column)
    if (!is_missing_value(row[column]) && !is_number(below[column])) return false;
  return std::ranges::any_of(row, [](const std::string& cell) { return !is_missing_value(cell); }) &&
         std::ranges::none_of(
             row, [](const std::string& cell) { return cell.find_first_of("0123456789") != std::string::npos; });
}

// Classifying the first row needs the second. Leaves `reader` on the second row, or returns false if there is none.
bool scan_first_row(CsvReader& reader, Scanner& scanner, std::vector<std::string>& notes) {
  if (!reader.next()) return false;
  const std::vector<std::string> first(reader.cells().begin(), reader.cells().end());
  const uint64_t line = reader.line();
  const bool has_second = reader.next();
  if (has_second && is_row_of_units(first, reader.cells()))
    notes.push_back(fmt::format("Left out line {}, a row of units.", line));
  else
    scanner.add(first);
  return has_second;
}

}  // namespace

TableScan scan_table(CsvReader& reader, const ScanLimits& limits) {
  const auto& header = reader.header();
  Scanner scanner(header.size(), limits);
  uint64_t repeated_headers = 0;
  std::vector<std::string> totals;  // Buffered until a later row shows that it is not the last.
  uint64_t totals_line = 0;
  bool totals_are_data = false;
  std::vector<std::string> notes;
  for (bool has_row = scan_first_row(reader, scanner, notes); has_row; has_row = reader.next()) {
    const auto cells = reader.cells();
    if (!totals.empty()) {
      scanner.add(totals);
      totals.clear();
      totals_are_data = true;
    }
    if (header.size() > 1 && std::ranges::equal(cells, header)) {
      ++repeated_headers;
    } else if (header.size() > 1 && !totals_are_data && has_totals_label(cells[0])) {
      totals.assign(cells.begin(), cells.end());
      totals_line = reader.line();
    } else {
      scanner.add(cells);
    }
  }
  TableScan scan = scanner.finish();
  scan.notes = std::move(notes);
  if (!totals.empty()) scan.notes.push_back(fmt::format("Left out line {}, a row of totals.", totals_line));
  if (repeated_headers > 0)
    scan.notes.push_back(fmt::format("Left out {} of the header.", format_count(repeated_headers, "repeat")));
  return scan;
}

}  // namespace faultline::keys
