# Starts Redis on its configuration in /data, which it rewrites. The arguments are further options.
# A power loss can damage the last, unsynced write to the append-only file, and Redis then refuses to start.
if [ "$REPAIR" != false ]; then
  redis-check-aof --fix /data/appendonlydir/appendonly.aof.manifest <<END
y
END
fi
exec redis-server /data/redis.conf "$@"
