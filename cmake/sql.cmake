# faultline::sql, which only the command and the tests need. libpg_query ships no CMake file. It is linked statically,
# because the name of its shared library changes with each PostgreSQL release.
find_library(FAULTLINE_PG_QUERY_LIBRARY libpg_query.a REQUIRED)
find_path(FAULTLINE_PROTOBUF_C_INCLUDE_DIRECTORY protobuf-c/protobuf-c.h REQUIRED)

faultline_add_batches(sql_batches models/sql)
add_library(faultline_sql STATIC EXCLUDE_FROM_ALL)
add_library(faultline::sql ALIAS faultline_sql)
faultline_add_batch_objects(faultline_sql ${sql_batches})
target_link_libraries(faultline_sql PUBLIC faultline::models ${FAULTLINE_PG_QUERY_LIBRARY})
