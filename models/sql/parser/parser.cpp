#include <faultline/models/sql/parser/library.hpp>
#include <faultline/models/sql/parser/parser.hpp>

namespace faultline::sql {

ParsedStatement::ParsedStatement(std::string_view statement) : clauses_(lift_clauses(statement)) {
  PgQueryProtobufParseResult parsed = pg_query_parse_protobuf(clauses_.text.c_str());
  const auto free_result = [](PgQueryProtobufParseResult* result) { pg_query_free_protobuf_parse_result(*result); };
  const std::unique_ptr<PgQueryProtobufParseResult, decltype(free_result)> guard(&parsed, free_result);
  if (parsed.error != nullptr) throw make_syntax_error(*parsed.error, clauses_.text);

  ProtobufCAllocator allocator = make_protobuf_allocator(arena_);
  const PgQuery__ParseResult* tree = pg_query__parse_result__unpack(
      &allocator, parsed.parse_tree.len, reinterpret_cast<const uint8_t*>(parsed.parse_tree.data));
  if (tree == nullptr) throw SqlError(sqlstate::program_limit_exceeded, "the statement's parse tree is too large");
  if (tree->n_stmts > 1) throw SqlError(sqlstate::syntax_error, "expected one statement, but found {}", tree->n_stmts);
  if (tree->n_stmts == 1) root_ = tree->stmts[0]->stmt;
}

}  // namespace faultline::sql
