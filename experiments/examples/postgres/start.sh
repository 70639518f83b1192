# Usage: start.sh [OPTION...]
# A power loss can leave postmaster.pid empty or damaged. PostgreSQL then refuses to start until it is removed.
[ ! -e /data/pg/postmaster.pid ] || rm /data/pg/postmaster.pid
exec /usr/lib/postgresql/15/bin/postgres -D /data/pg "$@"
