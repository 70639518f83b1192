"""A Redis client that never retries, so that each outcome is recorded as it was."""

import socket
import time


class RedisError(Exception):
    """An error reply. The command had no effect."""


class Connection:
    """Connects on demand. After an OSError the outcome of the command is unknown."""

    def __init__(self, host, port=6379, timeout=1):
        self.address = (host.encode(), port)
        self.timeout = timeout
        self.stream = None

    def execute(self, *words):
        request = f"*{len(words)}\r\n" + "".join(f"${len(str(word))}\r\n{word}\r\n" for word in words)
        try:
            if self.stream is None:
                with socket.create_connection(self.address, self.timeout) as connection:
                    self.stream = connection.makefile("rb")
                    self.send = connection.sendall
            self.send(request.encode())
            return self.read_reply()
        except OSError:
            self.stream = self.send = None
            raise

    def read_reply(self):
        line = self.stream.readline().decode()
        if not line.endswith("\r\n"):
            raise ConnectionError("the server closed the connection")
        kind, text = line[0], line[1:-2]
        if kind == "-":
            raise RedisError(text)
        if kind in "+:":
            return text
        if text == "-1":
            return None
        if kind == "*":
            return [self.read_reply() for _ in range(int(text))]
        value = self.stream.read(int(text) + 2)
        if len(value) < int(text) + 2:
            raise ConnectionError("the server closed the connection")
        return value[:-2].decode()


def retry_until_success(operation, *arguments):
    while True:
        try:
            return operation(*arguments)
        except (OSError, RedisError) as error:
            print(f"retrying after: {error}")
            time.sleep(0.2)
