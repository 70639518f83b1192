// The names of types, functions and output columns.

#include <faultline/models/sql/expression/expression_binder.hpp>
#include <faultline/models/sql/types/text.hpp>

namespace faultline::sql {
namespace {

// Returns the name that `node` has by itself, or an empty string. Casts and CASE only have a fallback name.
std::string find_own_column_name(const PgQuery__Node& node) {
  switch (node.node_case) {
    case PG_QUERY__NODE__NODE_COLUMN_REF: {
      const PgQuery__Node& last = *node.column_ref->fields[node.column_ref->n_fields - 1];
      return last.node_case == PG_QUERY__NODE__NODE_STRING ? last.string->sval : "";
    }
    case PG_QUERY__NODE__NODE_FUNC_CALL:
      return std::string(get_last_name(node.func_call->funcname, node.func_call->n_funcname));
    case PG_QUERY__NODE__NODE_A_EXPR:
      return node.a_expr->kind == PG_QUERY__A__EXPR__KIND__AEXPR_NULLIF ? "nullif" : "";
    case PG_QUERY__NODE__NODE_TYPE_CAST:
      return find_own_column_name(*node.type_cast->arg);
    case PG_QUERY__NODE__NODE_CASE_EXPR:
      return node.case_expr->defresult != nullptr ? find_own_column_name(*node.case_expr->defresult) : "";
    case PG_QUERY__NODE__NODE_COALESCE_EXPR:
      return "coalesce";
    case PG_QUERY__NODE__NODE_MIN_MAX_EXPR:
      return node.min_max_expr->op == PG_QUERY__MIN_MAX_OP__IS_GREATEST ? "greatest" : "least";
    case PG_QUERY__NODE__NODE_SQLVALUE_FUNCTION:
      return get_value_function_name(*node.sqlvalue_function);
    case PG_QUERY__NODE__NODE_SUB_LINK: {
      if (node.sub_link->sub_link_type == PG_QUERY__SUB_LINK_TYPE__EXISTS_SUBLINK) return "exists";
      const PgQuery__SelectStmt& select = *node.sub_link->subselect->select_stmt;
      if (node.sub_link->sub_link_type != PG_QUERY__SUB_LINK_TYPE__EXPR_SUBLINK || select.n_target_list == 0) return "";
      const PgQuery__ResTarget& target = *select.target_list[0]->res_target;
      return target.name[0] != 0 ? target.name : get_default_column_name(*target.val);
    }
    case PG_QUERY__NODE__NODE_COLLATE_CLAUSE:
      return find_own_column_name(*node.collate_clause->arg);
    default:
      return "";
  }
}

}  // namespace

std::string_view get_last_name(PgQuery__Node* const* names, size_t count) { return names[count - 1]->string->sval; }

std::string get_builtin_name(PgQuery__Node* const* names, size_t count) {
  std::string name;
  for (const PgQuery__Node* part : NodeList(names, count - 1)) name += std::string(part->string->sval) + ".";
  return (name == "pg_catalog." ? "" : name).append(get_last_name(names, count));
}

std::string get_value_function_name(const PgQuery__SQLValueFunction& function) {
  std::string_view name =
      protobuf_c_enum_descriptor_get_value(&pg_query__sqlvalue_function_op__descriptor, function.op)->name;
  if (name.ends_with("_N")) name.remove_suffix(2);
  return to_lower_case(name.substr(name.find('_') + 1));
}

Type bind_element_type(const PgQuery__TypeName& name) {
  std::vector<int> modifiers;
  for (const PgQuery__Node* modifier : NodeList(name.typmods, name.n_typmods)) {
    if (modifier->node_case != PG_QUERY__NODE__NODE_A_CONST ||
        modifier->a_const->val_case != PG_QUERY__A__CONST__VAL_IVAL)
      throw_unsupported("a type modifier other than an integer", name.location);
    modifiers.push_back(modifier->a_const->ival->ival);
  }
  return find_type(get_builtin_name(name.names, name.n_names), modifiers);
}

Type bind_type_name(const PgQuery__TypeName& name) {
  if (name.n_array_bounds > 0) throw_unsupported("an array type", name.location);
  return bind_element_type(name);
}

std::string get_default_column_name(const PgQuery__Node& node) {
  if (std::string name = find_own_column_name(node); !name.empty()) return name;
  if (node.node_case == PG_QUERY__NODE__NODE_TYPE_CAST)
    return std::string(get_last_name(node.type_cast->type_name->names, node.type_cast->type_name->n_names));
  return node.node_case == PG_QUERY__NODE__NODE_CASE_EXPR ? "case" : "?column?";
}

}  // namespace faultline::sql
