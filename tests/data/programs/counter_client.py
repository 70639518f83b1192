"""Increments the server's counter on two connections, and fails if it gets a value twice."""

import socket
import sys
import threading
import time

values: list[int] = []


def increment(count: int) -> None:
    while count > 0:
        try:
            with socket.create_connection(("server", 7000), timeout=1) as connection, connection.makefile() as replies:
                while count > 0:
                    connection.sendall(b"increment\n")
                    values.append(int(replies.readline()))
                    count -= 1
                    time.sleep(1)
        except (OSError, ValueError):
            time.sleep(0.2)


threads = [threading.Thread(target=increment, args=(10,)) for _ in range(2)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(sorted(values))
sys.exit(len(set(values)) != 20)
