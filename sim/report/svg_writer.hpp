#pragma once

#include <string>
#include <string_view>

namespace faultline::report {

// Builds SVG that browsers, librsvg and ImageMagick all render. It uses only basic shapes with presentation attributes,
// since the last two lack CSS variables, and ImageMagick also lacks markers, dashes and rotated text. Each `color` is
// the name of a variable in page/theme.css, such as "ink". Browsers switch to the dark theme if the reader prefers it.
class SvgWriter {
 public:
  struct Point {
    double x, y;
  };
  struct TextStyle {
    std::string_view color = "ink";
    int size = 11;
    bool is_bold = false;
    std::string_view anchor = "start";  // Or "middle" or "end".
  };
  struct LineStyle {
    std::string_view color;
    double width = 1;
    bool is_dashed = false;
  };

  // `text` is arbitrary bytes. `position` is on its baseline.
  void add_text(Point position, std::string_view text, const TextStyle& style);
  void add_rectangle(Point corner, double width, double height, std::string_view color, double radius = 2);
  void add_circle(Point center, double radius, std::string_view color);
  void add_line(Point from, Point to, const LineStyle& style);
  // A line whose arrowhead ends `gap` before `to`.
  void add_arrow(Point from, Point to, double gap, std::string_view color);

  // Returns the document, on an opaque background. `id` is that of its root element.
  std::string format_document(std::string_view id, double width, double height) const;

 private:
  std::string elements_;
};

}  // namespace faultline::report
