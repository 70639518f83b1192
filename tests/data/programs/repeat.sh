# Runs the shell command in the first argument until it has succeeded three times.
for _ in 1 2 3; do
  until timeout 3 sh -c "$1"; do sleep 0.5; done
  sleep 4
done
