# Runs on both servers. A setup has no network for a base backup, so this creates the same cluster twice, and gives both
# one system identifier. That is the first field of pg_control; pg_resetwal then rewrites the checksum and the WAL.
set -e
sh initialize.sh schema.sql
printf 'replicas' | dd of=/data/pg/global/pg_control conv=notrunc
PATH=/usr/lib/postgresql/15/bin:$PATH
pg_resetwal --force /data/pg
postgres --single -D /data/pg postgres < /dev/null  # Restores the settings that pg_control holds.
if [ "$HOSTNAME" = standby ]; then touch /data/pg/standby.signal; fi
