# Usage: initialize.sh SCHEMA_FILE
# Creates a PostgreSQL 15 cluster in /data/pg. Needs Debian's postgresql-15.
set -e
PATH=/usr/lib/postgresql/15/bin:$PATH
initdb --pgdata=/data/pg --auth=trust --no-locale --no-sync --wal-segsize=1
printf '%s trust\n' 'host all all all' 'host replication all all' >> /data/pg/pg_hba.conf
cat "$(dirname "$0")/postgresql.conf" > /data/pg/postgresql.conf
postgres --single -j -D /data/pg -c exit_on_error=on postgres < "$1"
