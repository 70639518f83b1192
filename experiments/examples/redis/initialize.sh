# Creates the configuration and the append-only file. Each argument is a further line of the configuration.
set -e
printf '%s\n' 'dir /data' 'protected-mode no' 'save ""' 'appendonly yes' 'appendfsync always' \
  'repl-diskless-sync-delay 0' >/data/redis.conf
timeout --preserve-status 1 redis-server /data/redis.conf
printf '%s\n' "$@" >>/data/redis.conf
