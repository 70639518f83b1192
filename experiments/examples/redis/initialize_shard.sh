# Makes this node shard $1 of a cluster of three, as `redis-cli --cluster create` would. Node N has the address 10.0.0.N.
set -e
number=0
for slots in 0-5460 5461-10922 10923-16383; do
  number=$((number + 1))
  flags=master
  if [ $number = "$1" ]; then flags=myself,master; fi
  printf '%040d 10.0.0.%d:6379@16379 %s - 0 0 %d connected %s\n' $number $number $flags $number $slots
done >/data/nodes.conf
echo 'vars currentEpoch 3 lastVoteEpoch 0' >>/data/nodes.conf
exec sh initialize.sh 'cluster-enabled yes' 'cluster-node-timeout 2000'
