#include <algorithm>
#include <cmath>
#include <map>

#include <faultline/base/format.hpp>
#include <faultline/base/text.hpp>
#include <faultline/report/markup.hpp>
#include <faultline/report/page.hpp>
#include <faultline/report/svg_writer.hpp>

namespace faultline::report {
namespace {

struct ThemeColor {
  std::string_view light;
  std::string_view dark;
};

// theme.css declares each color as "--name: #rrggbb;", first for the light theme and then for the dark one.
const std::map<std::string_view, ThemeColor>& get_theme_colors() {
  static const auto colors = [] {
    std::map<std::string_view, ThemeColor> parsed;
    const auto words = split(get_page_asset("theme.css"), " \n:;");
    for (size_t index = 1; index < words.size(); ++index)
      if (words[index - 1].starts_with("--") && words[index].starts_with('#'))
        parsed.try_emplace(words[index - 1].substr(2), words[index]).first->second.dark = words[index];
    return parsed;
  }();
  return colors;
}

std::string_view get_light_color(std::string_view name) { return get_theme_colors().at(name).light; }

}  // namespace

void SvgWriter::add_text(Point position, std::string_view text, const TextStyle& style) {
  if (text.empty()) return;
  std::string escaped = escape_markup(text);
  std::ranges::replace(escaped, '\n', ' ');
  elements_ += fmt::format(R"(<text x="{:.0f}" y="{:.0f}" fill="{}" font-size="{}"{} text-anchor="{}">{}</text>)"
                           "\n",
                           position.x, position.y, get_light_color(style.color), style.size,
                           style.is_bold ? R"( font-weight="bold")" : "", style.anchor, escaped);
}

void SvgWriter::add_rectangle(Point corner, double width, double height, std::string_view color, double radius) {
  elements_ += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="{:.1f}" fill="{}"/>)"
                           "\n",
                           corner.x, corner.y, width, height, std::min(radius, width / 2), get_light_color(color));
}

void SvgWriter::add_circle(Point center, double radius, std::string_view color) {
  elements_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}"/>)"
                           "\n",
                           center.x, center.y, radius, get_light_color(color));
}

void SvgWriter::add_line(Point from, Point to, const LineStyle& style) {
  constexpr double dash_period = 6;
  const int dash_count =
      style.is_dashed ? 1 + static_cast<int>(std::hypot(to.x - from.x, to.y - from.y) / dash_period) : 1;
  // Dashes and gaps are equally long, and both ends are dashes.
  const auto format_point = [&](int index) {
    const double fraction = index / (2.0 * dash_count - 1);
    return fmt::format("{:.1f} {:.1f}", std::lerp(from.x, to.x, fraction), std::lerp(from.y, to.y, fraction));
  };
  std::string path;
  for (int dash = 0; dash < dash_count; ++dash)
    path += fmt::format("M{}L{}", format_point(2 * dash), format_point(2 * dash + 1));
  elements_ += fmt::format(R"(<path d="{}" fill="none" stroke="{}" stroke-width="{}"/>)"
                           "\n",
                           path, get_light_color(style.color), style.width);
}

void SvgWriter::add_arrow(Point from, Point to, double gap, std::string_view color) {
  constexpr double head_length = 7;
  constexpr double head_angle = 0.45;
  add_line(from, to, {color});
  const double angle = std::atan2(to.y - from.y, to.x - from.x);
  const Point tip{to.x - gap * std::cos(angle), to.y - gap * std::sin(angle)};
  const auto format_corner = [&](double turn) {
    return fmt::format("L{:.1f} {:.1f}", tip.x - head_length * std::cos(angle + turn),
                       tip.y - head_length * std::sin(angle + turn));
  };
  elements_ += fmt::format(R"(<path d="M{:.1f} {:.1f}{}{}Z" fill="{}"/>)"
                           "\n",
                           tip.x, tip.y, format_corner(head_angle), format_corner(-head_angle), get_light_color(color));
}

std::string SvgWriter::format_document(std::string_view id, double width, double height) const {
  // ImageMagick ignores @media but would apply class rules inside it, so these select by attribute.
  std::string dark_rules;
  for (const auto& [name, color] : get_theme_colors())
    dark_rules += fmt::format("[fill=\"{0}\"]{{fill:{1}}} [stroke=\"{0}\"]{{stroke:{1}}}\n", color.light, color.dark);
  // ImageMagick strokes everything by default, and takes only a single font family.
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" id="{0}" width="{1:.0f}" height="{2:.0f}" viewBox="0 0 {1:.0f} {2:.0f}">
<style>
[font-family]{{font-family:"Liberation Sans",Arial,"DejaVu Sans",sans-serif}}
@media (prefers-color-scheme: dark) {{
{3}}}
</style>
<rect x="0" y="0" width="{1:.0f}" height="{2:.0f}" fill="{4}" stroke="none"/>
<g font-family="DejaVu Sans" stroke="none">
{5}</g>
</svg>
)",
      id, width, height, dark_rules, get_light_color("paper"), elements_);
}

}  // namespace faultline::report
