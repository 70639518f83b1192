# Starts the member $1 of the cluster whose members $MEMBERS lists. The other arguments are options of etcd.
name=$1
shift
cluster=
for member in ${MEMBERS:-$name}; do cluster=$cluster${cluster:+,}$member=http://$member:2380; done
exec "${ETCD:-etcd}" --name "$name" --data-dir /data/etcd --initial-cluster "$cluster" --enable-grpc-gateway=false \
  --listen-peer-urls http://0.0.0.0:2380 --initial-advertise-peer-urls "http://$name:2380" \
  --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls "http://$name:2379" "$@"
