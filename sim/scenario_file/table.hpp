#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <faultline/base/error.hpp>
#include <faultline/base/time.hpp>

namespace faultline::scenario_file {

// A table of a TOML document. Copies share the document. Reading a key declares it, and `reject_unknown_keys` refuses
// the others. Every error is an InputError that starts with "FILE:LINE: ".
//
// A `get` function throws if `key` is missing, and a `find` function returns nullopt. Both throw for another type.
class Table {
 public:
  // `file_name` is for messages.
  static Table parse(std::string_view text, const std::string& file_name);

  // Does not declare `key`.
  bool contains(std::string_view key) const;
  // In the order of the file.
  std::vector<std::string> get_keys() const;

  std::string get_string(std::string_view key) const;
  std::optional<std::string> find_string(std::string_view key) const;
  std::vector<std::string> get_strings(std::string_view key) const;
  std::optional<std::vector<std::string>> find_strings(std::string_view key) const;
  // A string, number or boolean, in the form that --set takes.
  std::string get_scalar_text(std::string_view key) const;
  std::optional<bool> find_bool(std::string_view key) const;
  // These also throw for a value outside [min, max]. A duration is a string such as "30s".
  std::optional<int64_t> find_integer(std::string_view key, int64_t min, int64_t max) const;
  std::optional<double> find_number(std::string_view key, double min, double max) const;
  std::optional<Duration> find_duration(std::string_view key, Duration min = {}, Duration max = forever) const;
  std::optional<Table> find_table(std::string_view key) const;
  // The tables [[key]], which may be none.
  std::vector<Table> get_tables(std::string_view key) const;

  // "FILE:LINE" of `key`, or of this table if `key` is absent.
  std::string get_location(std::string_view key = {}) const;
  // Throws an InputError with `message` at the location of `key`.
  [[noreturn]] void throw_error(std::string_view key, std::string_view message) const;
  // Returns `function()`, and adds the location of `key` to an InputError from it.
  template <class Function>
  auto call_at(std::string_view key, Function function) const {
    try {
      return function();
    } catch (const InputError& error) {
      throw_error(key, error.what());
    }
  }

  // Throws for the first key, of this table or one below it, that was not read.
  void reject_unknown_keys() const;

 private:
  struct Document;
  struct Reader;

  Table(std::shared_ptr<Document> document, const void* table, std::string title)
      : document_(std::move(document)), table_(table), title_(std::move(title)) {}

  std::shared_ptr<Document> document_;
  const void* table_;  // A toml::table. Only table.cpp compiles toml++.
  std::string title_;  // Such as "[[node]]". Empty for the root.
};

}  // namespace faultline::scenario_file
