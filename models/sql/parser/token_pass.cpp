// Bounds a statement's nesting, and lifts out the YSQL clauses that PostgreSQL's grammar rejects.

#include <algorithm>
#include <charconv>

#include <faultline/models/sql/parser/errors.hpp>
#include <faultline/models/sql/parser/library.hpp>
#include <faultline/models/sql/parser/parser.hpp>
#include <faultline/models/sql/types/text.hpp>

namespace faultline::sql {
namespace {

struct Token {
  PgQuery__Token kind;
  int start;
  int end;
};

std::vector<Token> scan_tokens(const std::string& text) {
  PgQueryScanResult scanned = pg_query_scan(text.c_str());
  const auto free_result = [](PgQueryScanResult* result) { pg_query_free_scan_result(*result); };
  const std::unique_ptr<PgQueryScanResult, decltype(free_result)> guard(&scanned, free_result);
  if (scanned.error != nullptr) throw make_syntax_error(*scanned.error, text);

  std::pmr::monotonic_buffer_resource arena;
  ProtobufCAllocator allocator = make_protobuf_allocator(arena);
  const PgQuery__ScanResult* result =
      pg_query__scan_result__unpack(&allocator, scanned.pbuf.len, reinterpret_cast<const uint8_t*>(scanned.pbuf.data));
  if (result == nullptr) throw SqlError(sqlstate::program_limit_exceeded, "the statement has too many tokens");
  std::vector<Token> tokens;
  tokens.reserve(result->n_tokens);
  for (const PgQuery__ScanToken* token : std::span(result->tokens, result->n_tokens))
    if (token->token != PG_QUERY__TOKEN__SQL_COMMENT && token->token != PG_QUERY__TOKEN__C_COMMENT)
      tokens.push_back(
          {token->token, token->start, std::clamp(token->end, token->start, static_cast<int>(text.size()))});
  return tokens;
}

// Bounds the depth of the parse tree from above, because libpg_query serializes it recursively without a stack check.
// Chains such as 1+1+1 and a UNION b UNION c nest without parentheses, so each operator and keyword counts as a level
// until a separator starts a sibling.
class NestingBound {
 public:
  void add_token(const Token& token) {
    Level& level = levels_.back();
    switch (token.kind) {
      case PG_QUERY__TOKEN__ASCII_40:
      case PG_QUERY__TOKEN__ASCII_91:
      case PG_QUERY__TOKEN__CASE:
        levels_.emplace_back();
        break;
      case PG_QUERY__TOKEN__ASCII_41:
      case PG_QUERY__TOKEN__ASCII_93:
      case PG_QUERY__TOKEN__END_P:
        close_level();
        break;
      case PG_QUERY__TOKEN__SELECT:
      case PG_QUERY__TOKEN__JOIN:
        level.chain_length += 2;
        level.start_sibling();
        break;
      case PG_QUERY__TOKEN__UNION:
      case PG_QUERY__TOKEN__INTERSECT:
      case PG_QUERY__TOKEN__EXCEPT:
        ++level.chain_length;
        level.start_sibling();
        break;
      case PG_QUERY__TOKEN__BETWEEN:
        level.is_in_between = true;
        ++level.operator_count;
        break;
      case PG_QUERY__TOKEN__AND:
        if (!std::exchange(level.is_in_between, false)) level.start_sibling();
        break;
      case PG_QUERY__TOKEN__OR:
      case PG_QUERY__TOKEN__WHEN:
      case PG_QUERY__TOKEN__ASCII_44:
      case PG_QUERY__TOKEN__ASCII_59:
        level.start_sibling();
        break;
      case PG_QUERY__TOKEN__IDENT:
      case PG_QUERY__TOKEN__ICONST:
      case PG_QUERY__TOKEN__FCONST:
      case PG_QUERY__TOKEN__SCONST:
      case PG_QUERY__TOKEN__PARAM:
      case PG_QUERY__TOKEN__ASCII_46:
        return;
      default:
        ++level.operator_count;
    }
    if (std::ssize(levels_) + levels_.back().get_depth() > max_nesting_depth)
      throw_at(token.start, SqlError(sqlstate::statement_too_complex,
                                     "the statement is nested more than {} levels deep", max_nesting_depth));
  }

 private:
  // The contents of one pair of parentheses or brackets, or of CASE ... END.
  struct Level {
    int get_depth() const { return chain_length + std::max(sibling_depth, operator_count + child_depth); }
    void start_sibling() {
      sibling_depth = std::max(sibling_depth, operator_count + child_depth);
      operator_count = child_depth = 0;
    }

    int chain_length = 0;    // Joins and set operations, which enclose all siblings.
    int sibling_depth = 0;   // Of the deepest finished sibling.
    int operator_count = 0;  // In the current sibling.
    int child_depth = 0;     // Of the deepest level inside the current sibling.
    bool is_in_between = false;
  };

  void close_level() {
    if (levels_.size() == 1) return;
    const int depth = levels_.back().get_depth() + 1;
    levels_.pop_back();
    levels_.back().child_depth = std::max(levels_.back().child_depth, depth);
  }

  std::vector<Level> levels_{1};
};

class ClauseLifter {
 public:
  ClauseLifter(std::vector<Token> tokens, LiftedStatement& statement)
      : tokens_(std::move(tokens)), statement_(statement) {}

  void lift() {
    if (!is_word(0, "create") && !is_word(0, "alter")) return;
    const size_t index_keyword = is_word(1, "unique") ? 2 : 1;
    bool expects_index_key = is_word(0, "create") && is_word(index_keyword, "index");
    if (expects_index_key && is_word(index_keyword + 1, "nonconcurrently")) erase(index_keyword + 1, index_keyword + 1);
    for (size_t index = 0; index < tokens_.size(); ++index) {
      if (is_opening(index) && std::exchange(expects_index_key, false))
        index = lift_key(index, true);
      else if (is_opening(index) && ends_key_keywords(index - 1))
        index = lift_key(index, false);
      else if (is_word(index, "split"))
        index = lift_split(index);
    }
  }

 private:
  bool has_kind(size_t index, PgQuery__Token kind) const {
    return index < tokens_.size() && tokens_[index].kind == kind;
  }
  bool is_opening(size_t index) const { return has_kind(index, PG_QUERY__TOKEN__ASCII_40); }
  std::string_view get_text(size_t index) const {
    return std::string_view(statement_.text).substr(tokens_[index].start, tokens_[index].end - tokens_[index].start);
  }
  // `word` must be lowercase letters. A quoted identifier never matches.
  bool is_word(size_t index, std::string_view word) const {
    return index < tokens_.size() &&
           std::ranges::equal(get_text(index), word, {}, [](char letter) { return static_cast<char>(letter | 0x20); });
  }

  // True for the last word of PRIMARY KEY or of UNIQUE [NULLS [NOT] DISTINCT].
  bool ends_key_keywords(size_t index) const {
    if (is_word(index, "distinct") && (is_word(index - 1, "nulls") || is_word(index - 2, "nulls")))
      index -= is_word(index - 1, "nulls") ? 2 : 3;
    return is_word(index, "unique") || (is_word(index, "key") && is_word(index - 1, "primary"));
  }

  // Returns the index of the parenthesis that closes the one at `opening`.
  size_t find_closing(size_t opening) const {
    int depth = 0;
    for (size_t index = opening; index < tokens_.size(); ++index) {
      depth += is_opening(index) ? 1 : has_kind(index, PG_QUERY__TOKEN__ASCII_41) ? -1 : 0;
      if (depth == 0) return index;
    }
    throw_at(tokens_[opening].start, SqlError(sqlstate::syntax_error, "syntax error: this parenthesis is not closed"));
  }

  // Returns the index of the first comma in [first, end) outside parentheses, or `end`.
  size_t find_comma(size_t first, size_t end) const {
    while (first < end && !has_kind(first, PG_QUERY__TOKEN__ASCII_44))
      first = (is_opening(first) ? find_closing(first) : first) + 1;
    return std::min(first, end);
  }

  void erase(size_t first, size_t last) {
    std::fill(statement_.text.begin() + tokens_[first].start, statement_.text.begin() + tokens_[last].end, ' ');
  }

  size_t lift_key(size_t opening, bool is_index) {
    const size_t closing = find_closing(opening);
    KeyClause key{tokens_[opening].start};
    for (size_t first = opening + 1; first < closing;) {
      const size_t end = find_comma(first, closing);
      lift_key_element(first, end, is_index, key);
      first = end + 1;
    }
    statement_.keys.push_back(std::move(key));
    return closing;
  }

  // Lifts `a`, `a DESC`, `a HASH` or `(a, b) HASH`. An index's ASC and DESC stay, since PostgreSQL has them too.
  void lift_key_element(size_t first, size_t end, bool is_index, KeyClause& key) {
    using enum placement::KeyOrder;
    const size_t last = end - 1;
    std::optional<placement::KeyOrder> order;
    if (last > first && is_word(last, "hash")) order = hash;
    if (last > first && !is_index && is_word(last, "asc")) order = ascending;
    if (last > first && !is_index && is_word(last, "desc")) order = descending;
    if (order) erase(last, last);
    size_t column_count = 1;
    const size_t group_end = order ? last - 1 : last;
    if (order.value_or(hash) == hash && is_opening(first) && find_closing(first) == group_end) {
      for (size_t comma = find_comma(first + 1, group_end); comma < group_end; comma = find_comma(comma + 1, group_end))
        ++column_count;
      // In an index, the parentheses around one element may be those of an expression.
      if (column_count > 1 || !is_index) {
        erase(first, first);
        erase(group_end, group_end);
        order = hash;
      }
    }
    key.orders.insert(key.orders.end(), column_count, order);
  }

  size_t lift_split(size_t split) {
    const bool is_count =
        is_word(split + 1, "into") && has_kind(split + 2, PG_QUERY__TOKEN__ICONST) && is_word(split + 3, "tablets");
    const bool is_points = is_word(split + 1, "at") && is_word(split + 2, "values") && is_opening(split + 3);
    if (!is_count && !is_points) return split;
    if (statement_.has_split_clause())
      throw_at(tokens_[split].start, SqlError(sqlstate::syntax_error, "the statement has two SPLIT clauses"));
    const size_t last = is_count ? split + 3 : find_closing(split + 3);
    if (is_count) {
      const std::string_view digits = get_text(split + 2);
      std::from_chars(digits.begin(), digits.end(), statement_.tablet_count.emplace());
    } else {
      const int start = tokens_[split + 3].end;
      statement_.split_points = "VALUES " + statement_.text.substr(start, tokens_[last].start - start);
    }
    erase(split, last);
    return last;
  }

  std::vector<Token> tokens_;
  LiftedStatement& statement_;
};

}  // namespace

LiftedStatement lift_clauses(std::string_view statement) {
  constexpr size_t max_statement_bytes = size_t{256} << 20;
  if (statement.size() > max_statement_bytes)
    throw SqlError(sqlstate::program_limit_exceeded, "the statement is longer than {} bytes", max_statement_bytes);
  check_encoding(statement);
  LiftedStatement lifted{std::string(statement)};
  std::vector<Token> tokens = scan_tokens(lifted.text);
  NestingBound bound;
  for (const Token& token : tokens) bound.add_token(token);
  ClauseLifter(std::move(tokens), lifted).lift();
  return lifted;
}

}  // namespace faultline::sql
