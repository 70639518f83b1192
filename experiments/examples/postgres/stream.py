"""A TCP connection with a timeout on every call.

It uses the C module behind `socket`, whose import would double the CPU time of each start of a program.
"""

import _socket


class Stream:
    def __init__(self, connection, timeout):
        self.connection = connection
        self.connection.settimeout(timeout)
        self.buffer = b""

    def write(self, data):
        self.connection.sendall(data)

    def read(self, size):
        while len(self.buffer) < size:
            if not (data := self.connection.recv(65536)):
                raise ConnectionError("the peer closed the connection")
            self.buffer += data
        data, self.buffer = self.buffer[:size], self.buffer[size:]
        return data

    def read_line(self):
        return b"".join(iter(lambda: self.read(1), b"\n")).decode()


def connect(host, port, timeout):
    stream = Stream(_socket.socket(), timeout)
    stream.connection.connect((host.encode(), port))
    return stream


class Listener:
    def __init__(self, port, timeout):
        self.timeout = timeout
        self.socket = _socket.socket()
        self.socket.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
        self.socket.bind((b"", port))
        self.socket.listen()
        self.socket.settimeout(timeout)

    def accept(self):
        return Stream(_socket.socket(fileno=self.socket._accept()[0]), self.timeout)
