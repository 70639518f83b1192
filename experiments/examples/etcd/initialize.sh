# Bootstraps the member $1, which etcd expects to happen without a crash. `timeout` exits with 124.
timeout 3 sh start.sh "$1"
[ $? = 124 ]
