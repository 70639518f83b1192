#include <algorithm>
#include <charconv>

#include <fmt/ranges.h>

#include <faultline/base/csv.hpp>
#include <faultline/base/error.hpp>
#include <faultline/base/json.hpp>
#include <faultline/base/text.hpp>
#include <faultline/base/text_table.hpp>
#include <faultline/experiments/keys/commands.hpp>
#include <faultline/models/placement/key_encoding.hpp>
#include <faultline/models/placement/placement.hpp>
#include <faultline/models/placement/yb_hash.hpp>

namespace faultline::keys {
namespace {

struct SqlType {
  std::string_view name;
  size_t integer_bytes;
};
constexpr std::array<SqlType, 4> sql_types{{{"text", 0}, {"smallint", 2}, {"int", 4}, {"bigint", 8}}};

// Converts a command-line key into the routing input of `algorithm`.
struct KeyReader {
  std::string algorithm;
  SqlType type;

  int64_t parse_key(std::string_view key) const {
    int64_t number = 0;
    const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), number);
    const int64_t high_bits = number >> (8 * type.integer_bytes - 1);
    if (error != std::errc{} || end != key.data() + key.size() || (high_bits != 0 && high_bits != -1))
      throw InputError("'{}' does not fit the type {}", key, type.name);
    return number;
  }

  std::string encode_key(std::string_view key) const {
    if (type.integer_bytes == 0) return std::string(key);
    std::string encoded;
    if (algorithm == "yb-hash")
      placement::append_big_endian(encoded, parse_key(key), type.integer_bytes);
    else if (algorithm == "range")
      placement::append_key_value(encoded, parse_key(key));
    else
      encoded = std::to_string(parse_key(key));
    return encoded;
  }

  uint64_t hash_key(const placement::Placement& rule, std::string_view key) const {
    const bool takes_numbers = algorithm == "modulo" || algorithm == "jump";
    return takes_numbers && type.integer_bytes > 0 ? static_cast<uint64_t>(parse_key(key)) : rule.hash(encode_key(key));
  }
};

int get_count_option(const cli::Arguments& arguments, const std::string& name, size_t default_value, int max) {
  return static_cast<int>(arguments.has(name) ? parse_unsigned(*arguments.get(name), name, 1, max) : default_value);
}

std::vector<std::pair<std::string, int>> read_directory(const std::string& path, const KeyReader& keys) {
  std::vector<std::pair<std::string, int>> entries;
  for (CsvReader reader(path, {{"key"}, {"shard"}}); reader.next();) {
    const auto place = fmt::format("{}, line {}: the shard", path, reader.line());
    entries.emplace_back(keys.encode_key(reader.cells()[0]),
                         parse_unsigned(reader.cells()[1], place, 0, placement::max_shards));
  }
  return entries;
}

placement::PlacementOptions read_placement_options(const cli::Arguments& arguments, const KeyReader& keys) {
  for (const auto& [option, owner] : {std::pair("--virtual-nodes", "ring"),
                                      {"--weights", "ring"},
                                      {"--buckets", "buckets"},
                                      {"--split-at", "range"},
                                      {"--directory", "directory"}})
    if (arguments.has(option) && keys.algorithm != owner) throw InputError("{} applies only to --by {}", option, owner);

  placement::PlacementOptions options;
  options.virtual_nodes = get_count_option(arguments, "--virtual-nodes", options.virtual_nodes, 100'000);
  options.buckets = get_count_option(arguments, "--buckets", options.buckets, 10'000'000);
  const std::string weights = arguments.get("--weights").value_or("");
  for (const auto weight : split(weights, ","))
    options.weights.push_back(parse_number(weight, "a weight", 0.001, 1000));
  for (const auto& point : arguments.get_all("--split-at")) options.split_points.push_back(keys.encode_key(point));
  if (keys.algorithm == "range" && keys.type.integer_bytes > 0 && options.split_points.empty())
    throw InputError("ranges of numbers need --split-at");
  if (const auto path = arguments.get("--directory")) options.directory = read_directory(*path, keys);

  size_t implied_shards = options.weights.empty() ? options.shards : options.weights.size();
  if (!options.split_points.empty()) implied_shards = options.split_points.size() + 1;
  options.shards = get_count_option(arguments, "--shards", implied_shards, placement::max_shards);
  if (options.weights.size() > static_cast<size_t>(options.shards))
    throw InputError("there are more weights than shards");
  return options;
}

cli::ExitStatus locate(const cli::Arguments& arguments) {
  const auto& algorithm = find_by_name(placement::get_algorithms(), "algorithm", to_lowercase(*arguments.get("--by")));
  const KeyReader keys{algorithm.name,
                       find_by_name(sql_types, "type", to_lowercase(arguments.get("--type").value_or("text")))};
  const auto rule = algorithm.make(read_placement_options(arguments, keys));
  const int replicas = get_count_option(arguments, "--replicas", 0, static_cast<int>(rule->shards().size()));

  auto located = Json::make_array();
  std::vector<std::vector<std::string>> rows{{"key", "hash", "shard", replicas > 0 ? "replicas" : ""}};
  for (const auto& key : arguments.get_all("KEY")) {
    const uint64_t hash = keys.hash_key(*rule, key);
    const auto list = rule->get_preference_list(hash, std::max(replicas, 1));
    Json& entry = located.push_back({{"key", key}, {"hash", hash}, {"shard", list[0]}});
    rows.push_back({key, std::to_string(hash), std::to_string(list[0])});
    if (replicas == 0) continue;
    entry["replicas"] = list;
    rows.back().push_back(fmt::format("{}", fmt::join(list, ", ")));
  }
  if (arguments.has("--json"))
    fmt::print("{}\n", located.dump(2));
  else
    fmt::print("{}", format_table(rows));
  return cli::ExitStatus::passed;
}

}  // namespace

cli::Command make_locate_command() {
  std::vector<std::string> names;
  for (const auto& algorithm : placement::get_algorithms()) names.push_back(algorithm.name);
  return {
      "locate",
      "Show which shard holds a key",
      {{.name = "KEY", .help = "The keys to place", .repeats = true, .required = true},
       {.name = "--by", .value_name = "ALGORITHM", .help = fmt::format("{}", fmt::join(names, ", ")), .required = true},
       {"--shards", "N", "How many shards, numbered from 0 (default 8)"},
       {"--type", "TYPE", "The keys' type: text (default), smallint, int or bigint"},
       {"--replicas", "N", "Also list this many distinct shards for each key"},
       {"--virtual-nodes", "N", "ring: points for each shard (default 200)"},
       {"--weights", "W,W,...", "ring: the shards' relative sizes"},
       {"--buckets", "N", "buckets: how many (default 1024)"},
       {.name = "--split-at", .value_name = "KEY", .help = "range: where a range starts", .repeats = true},
       {"--directory", "FILE.csv", "directory: the columns key and shard"}},
      locate};
}

}  // namespace faultline::keys
