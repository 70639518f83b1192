#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <fcntl.h>
#include <filesystem>
#include <limits>
#include <map>
#include <spawn.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>

#include <faultline/base/error.hpp>
#include <faultline/base/files.hpp>
#include <faultline/base/text_table.hpp>
#include <faultline/experiments/studies/plot.hpp>

namespace faultline::studies {
namespace {

// Paul Tol's muted palette, which colour-blind readers can tell apart.
constexpr std::array series_colours{"#332288", "#cc6677", "#117733", "#ddcc77", "#88ccee",
                                    "#882255", "#44aa99", "#999933", "#aa4499", "#aaaaaa"};

class TemporaryDirectory {
 public:
  TemporaryDirectory() : root_(std::filesystem::temp_directory_path() / "faultline-plot-XXXXXX") {
    if (mkdtemp(root_.data()) == nullptr) throw std::system_error(errno, std::generic_category(), root_);
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  std::string path(const std::string& name) const { return root_ + "/" + name; }

 private:
  std::string root_;
};

// Only within single quotes does gnuplot leave backquotes alone.
std::string quote_for_gnuplot(const std::string& text) {
  return "'" + boost::replace_all_copy(escape_control_characters(text), "'", "''") + "'";
}

// A plot's rows with one line for each x and one column for each series, both in order of appearance.
struct Pivot {
  Pivot(const Results& results, const Plot& plot) {
    const auto get_label_index = [&](const std::vector<Cell>& row, const std::string& name,
                                     std::vector<std::string>& labels) {
      std::string label =
          name.empty() ? "" : format_cell(row[results.column(name)], results.columns[results.column(name)]);
      label = '"' + boost::replace_all_copy(escape_control_characters(label), "\"", "'") + '"';
      const size_t index = std::ranges::find(labels, label) - labels.begin();
      if (index == labels.size()) labels.push_back(label);
      return index;
    };
    const size_t y = results.column(plot.y);
    for (const auto& row : results.rows) {
      if (!results.matches(row, plot.only) || std::holds_alternative<std::string>(row[y].value)) continue;
      if (row[results.column(plot.x)] == Cell("")) continue;
      values[{get_label_index(row, plot.x, xs), get_label_index(row, plot.series, series)}] =
          format_cell(row[y], results.columns[y]);
    }
  }

  // The first column has the label of each x, or its index if `uses_indexes`.
  std::string format_data_file(bool uses_indexes) const {
    std::string text = "x";
    for (const auto& name : series) text += '\t' + name;
    for (size_t x = 0; x < xs.size(); ++x) {
      text += '\n' + (uses_indexes ? std::to_string(x) : xs[x]);
      for (size_t one = 0; one < series.size(); ++one)
        text += '\t' + (values.contains({x, one}) ? values.at({x, one}) : "?");
    }
    return text + '\n';
  }

  // Whether the labels of the bars fit side by side.
  bool labels_overlap() const {
    constexpr size_t axis_width_in_characters = 100;
    return xs.size() * std::ranges::max(xs, {}, [](const std::string& x) { return x.size(); }).size() >
           axis_width_in_characters;
  }

  std::vector<std::string> xs;
  std::vector<std::string> series;
  std::map<std::pair<size_t, size_t>, std::string> values;
};

// ImageMagick mirrors rotated text, so bars with long labels are horizontal, and no axis label is rotated.
bool has_horizontal_bars(const Plot& plot, const Pivot& pivot) {
  return plot.kind == Plot::Kind::bars && pivot.labels_overlap();
}

size_t get_panel_height(const Plot& plot, const Pivot& pivot) {
  constexpr size_t default_height = 400;
  if (!has_horizontal_bars(plot, pivot)) return default_height;
  return std::max(default_height, 130 + pivot.xs.size() * std::max<size_t>(20, 8 * (pivot.series.size() + 1)));
}

// On a logarithmic axis, bars start at the power of ten below the smallest positive value.
double get_bar_base(const Plot& plot, const Pivot& pivot) {
  if (!plot.log_y) return 0;
  double smallest = std::numeric_limits<double>::max();
  for (const auto& [position, text] : pivot.values)
    if (const double value = std::stod(text); value > 0) smallest = std::min(smallest, value);
  return smallest == std::numeric_limits<double>::max() ? 1 : std::pow(10, std::ceil(std::log10(smallest)) - 1);
}

std::string format_panel_script(const Plot& plot, const Pivot& pivot, const std::string& data_path) {
  std::string script = fmt::format(
      "unset logscale; set autoscale; set xtics auto; set ytics auto; set title {} font ',15'; {}\n",
      quote_for_gnuplot(plot.title), plot.series.empty() ? "unset key" : "set key outside right top Left reverse");
  const bool is_horizontal = has_horizontal_bars(plot, pivot);
  script += fmt::format("set xlabel {}; set label 1 {} at screen 0.015, graph 1 offset 0,1.1; set grid {}\n",
                        quote_for_gnuplot(format_heading(is_horizontal ? plot.y : plot.x)),
                        quote_for_gnuplot(format_heading(is_horizontal ? plot.x : plot.y)),
                        is_horizontal ? "xtics noytics" : "ytics noxtics");
  std::string style = "1:i with linespoints";
  if (is_horizontal) {
    script += fmt::format("{0}base = {1}; step = 0.8 / {2}; set xrange [base:*]; set yrange [{3}:-0.6]\n",
                          plot.log_y ? "set logscale x; " : "", get_bar_base(plot, pivot), pivot.series.size(),
                          static_cast<double>(pivot.xs.size()) - 0.4);
    for (size_t row = 0; row < pivot.xs.size(); ++row)
      script += fmt::format("set ytics {}({} {})\n", row == 0 ? "" : "add ",
                            quote_for_gnuplot(pivot.xs[row].substr(1, pivot.xs[row].size() - 2)), row);
    style = "i:1:(base):i:($1 - 0.4 + (i - 2) * step):($1 - 0.4 + (i - 1.1) * step) with boxxyerror";
  } else {
    if (plot.log_x) script += "set logscale x\n";
    script += plot.log_y ? "set logscale y\n" : "set yrange [0:*]\n";
    if (plot.kind == Plot::Kind::bars) {
      script += fmt::format("set xrange [-0.6:{}]\n", static_cast<double>(pivot.xs.size()) - 0.4);
      style = "i:xticlabels(1) with histograms";
    }
  }
  return script + fmt::format("plot for [i=2:{}] {} using {} title columnheader(i)\n", pivot.series.size() + 1,
                              quote_for_gnuplot(data_path), style);
}

// Adapts gnuplot's output to ImageMagick, which strokes everything by default, takes only a single font family, and
// ignores <use>, with which gnuplot draws points.
std::string make_portable(std::string svg) {
  boost::replace_first(svg, "<svg ", "<svg stroke=\"none\"");
  boost::replace_first(svg, "<title>", "<style>[font-family]{font-family:\"DejaVu Sans\",sans-serif}</style>\n<title>");
  boost::replace_all(svg,
                     "<use xlink:href='#gpPt6' transform=", "<circle cx='0' cy='0' r='1' stroke='none' transform=");
  return boost::replace_all_copy(svg, ")' color='rgb(", ")' fill='rgb(");
}

// False if there is no gnuplot. Its -d keeps the user's start-up files out.
bool run_gnuplot(std::string script_path) {
  std::string program = "gnuplot";
  std::string defaults = "-d";
  const std::array<char*, 4> arguments{program.data(), defaults.data(), script_path.data(), nullptr};
  pid_t child = 0;
  // Its warnings, about an axis with one value and the like, name a script that the user never sees.
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_addopen(&quiet, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  const int error = posix_spawnp(&child, program.c_str(), &quiet, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&quiet);
  if (error == ENOENT) return false;
  int status = 0;
  if (error != 0 || waitpid(child, &status, 0) != child || status != 0)
    throw InputError("gnuplot could not draw the plot");
  return true;
}

}  // namespace

std::optional<std::string> draw_svg(const Results& results) {
  const TemporaryDirectory directory;
  std::string panels;
  size_t count = 0;
  size_t height = 0;
  for (const auto& plot : results.plots) {
    const Pivot pivot(results, plot);
    if (pivot.values.empty()) continue;
    const std::string data_path = directory.path(fmt::format("{}.tsv", count++));
    write_file(data_path, pivot.format_data_file(has_horizontal_bars(plot, pivot)));
    const size_t panel_height = get_panel_height(plot, pivot);
    height += panel_height;
    panels += fmt::format("set size 1, {} / height; set origin 0, 1 - {} / height\n", panel_height, height);
    panels += format_panel_script(plot, pivot, data_path);
  }
  height = std::max<size_t>(height, 400);
  std::string script = fmt::format(
      "set terminal svg size 960,{} dynamic noenhanced font 'DejaVu Sans,13' background 'white'; set output {}\n"
      "set datafile separator tab; set datafile missing '?'\n"
      "set border 3; set tics out nomirror; set grid ytics linetype 1 linecolor '#dddddd'\n"
      "set style fill solid noborder; set style histogram clustered gap 1; set boxwidth 0.9\n",
      height, quote_for_gnuplot(directory.path("plot.svg")));
  for (size_t i = 0; i < series_colours.size(); ++i)
    script +=
        fmt::format("set linetype {} linecolor '{}' linewidth 2 pointtype 7 pointsize 0.6\n", i + 1, series_colours[i]);
  script += fmt::format("set linetype cycle {}\nheight = {}.0; set multiplot\n{}unset multiplot\n",
                        series_colours.size(), height, panels);
  write_file(directory.path("plot.gp"), script);
  if (!run_gnuplot(directory.path("plot.gp"))) return std::nullopt;
  return make_portable(read_file(directory.path("plot.svg"), size_t{1} << 28));
}

}  // namespace faultline::studies
