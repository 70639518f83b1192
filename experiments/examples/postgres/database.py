"""A client for PostgreSQL's simple query protocol, with a timeout on every wait.

psycopg2 also runs in the simulator, but its import costs more than the rest of a restart.
"""

import time

from stream import connect

PROTOCOL_VERSION = 3 << 16


class ServerError(OSError):
    def __init__(self, fields):
        super().__init__(f"{fields['M']} (SQLSTATE {fields['C']})")
        # The classes of connection errors, insufficient resources, and a server that is starting or stopping.
        self.is_transient = fields["C"][:2] in ("08", "53", "57")


def parse_row(body):
    row, position = [], 2
    while position < len(body):
        size = int.from_bytes(body[position : position + 4], signed=True)
        position += 4 + max(size, 0)
        row.append(body[position - size : position].decode() if size >= 0 else None)
    return row


class Database:
    """One session in autocommit mode. It connects on first use, and again after `close`. Every error is an OSError."""

    def __init__(self, host, timeout=3, **settings):
        self.host = host
        self.timeout = timeout
        self.settings = {"user": "faultline", "database": "postgres", **settings}
        self.stream = None

    def execute(self, statements):
        """Returns the rows as lists of strings. An error closes the session, which aborts its transaction."""
        try:
            self.send(statements)
            return self.receive()
        except OSError:
            self.close()
            raise

    def execute_until_answered(self, statements):
        while True:
            try:
                return self.execute(statements)
            except OSError as error:
                if not getattr(error, "is_transient", True):
                    raise
            time.sleep(0.5)

    def send(self, statements):
        if self.stream is None:
            self.stream = connect(self.host, 5432, self.timeout)
            settings = "".join(f"{name}\0{value}\0" for name, value in self.settings.items())
            self.write_message(b"", PROTOCOL_VERSION.to_bytes(4) + settings.encode())
            self.receive()
        self.write_message(b"Q", statements.encode())

    def write_message(self, kind, body):
        self.stream.write(kind + (len(body) + 5).to_bytes(4) + body + b"\0")

    def receive(self):
        rows = []
        while (kind := self.stream.read(1)) != b"Z":
            body = self.stream.read(int.from_bytes(self.stream.read(4)) - 4)
            if kind == b"D":
                rows.append(parse_row(body))
            if kind == b"E":
                raise ServerError({field[:1]: field[1:] for field in body.decode(errors="replace").split("\0")})
        self.stream.read(5)
        return rows

    def close(self):
        self.stream = None
