#pragma once

// Accessors for libpg_query's parse trees.

#include <pg_query/pg_query.pb-c.h>
#include <span>
#include <vector>

#include <faultline/models/sql/parser/errors.hpp>
#include <faultline/models/sql/types/text.hpp>

// The repeated field `field` of `message`, as a NodeList.
#define SQL_LIST(message, field) ::faultline::sql::NodeList((message).field, (message).n_##field)
// The member `field` of the PgQuery__Node `node` if that is of the kind PG_QUERY__NODE__NODE_`KIND`, else null.
#define SQL_AS(node, KIND, field) ((node).node_case == PG_QUERY__NODE__NODE_##KIND ? (node).field : nullptr)

namespace faultline::sql {

using NodeList = std::span<PgQuery__Node* const>;

// Returns the values of `strings`, a list of String nodes. Any other node gives "*".
std::vector<std::string_view> get_strings(NodeList strings);
// Returns the text of a constant or of an option's argument, such as `csv`, 'on' or 17.
std::string get_constant_text(const PgQuery__Node& node);
// Accepts on, true, yes, 1 and their opposites, in any case. Throws 22023 with `name` for other text.
bool parse_boolean_option(std::string_view name, std::string_view text);
// An option without an argument is true.
bool get_boolean_option(const PgQuery__DefElem& option);

// Throws 0A000 unless the qualified `name` is C, POSIX or default.
void require_c_collation(NodeList name, int location);

// Returns the name of a statement's kind for a message, such as "CREATE TRIGGER".
std::string get_statement_name(const PgQuery__Node& statement, std::string_view text);

}  // namespace faultline::sql
