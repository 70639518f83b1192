#pragma once

#include <string>
#include <vector>

#include <faultline/base/hash.hpp>

namespace faultline::test {

// A family of SQL types, by a letter: [i]nteger, [n]umeric, [f]loat, [s]tring, [b]oolean, [d]ate, [t]imestamp,
// inter[v]al, b[y]tea or [u]uid.
using Category = char;

struct GeneratedColumn {
  std::string name;
  std::string type;
  Category category;
  // Equal values print alike, so the choice of a group's representative does not show.
  bool is_canonical = true;
  bool is_unique = false;  // It is part of a primary key or of a unique index.
};

// Generates random, well-typed SQL expressions.
class ExpressionGenerator {
 public:
  enum class Mode : uint8_t {
    infallible,  // No evaluation fails, so the result does not depend on which rows a plan visits.
    fallible,
    ill_typed,  // Some operands also have the wrong category.
  };

  explicit ExpressionGenerator(uint64_t seed) : random_(seed) {}

  size_t draw_below(size_t bound) { return random_.below(bound); }
  bool draw_percent(size_t percent) { return draw_below(100) < percent; }
  template <class Range>
  const auto& pick(const Range& options) {
    return std::data(options)[draw_below(std::size(options))];
  }
  std::string pick(std::initializer_list<const char*> options) { return options.begin()[draw_below(options.size())]; }

  Category draw_category() { return pick(std::string_view("iiinnfsssbbdtvyu")); }
  // Returns one of a few values, so that they collide. With `may_be_extreme` it may not fit every type of `category`.
  std::string generate_value(Category category, bool may_be_extreme);
  std::string generate(Category category, int depth, Mode mode, const std::vector<GeneratedColumn>& columns);

 private:
  std::string generate_leaf(Category category, Mode mode, const std::vector<GeneratedColumn>& columns);
  std::string generate_digits(size_t max_count);

  SplitMix64 random_;
};

}  // namespace faultline::test
