"""etcd's API, with the field numbers of its rpc.proto."""

import time

from rpc import Channel, decode_message


def get_revision(reply):
    return decode_message(reply[1][0])[3][0]


def get_values(range_reply):
    return [int(decode_message(pair)[5][0]) for pair in range_reply.get(2, [])]


class Member:
    """Connects on demand. After an OSError the outcome of the call is unknown."""

    def __init__(self, host, timeout=1):
        self.host = host
        self.timeout = timeout
        self.channel = None

    def call(self, method, request, count=1):
        channel, self.channel = self.channel or Channel(self.host, self.timeout), None
        channel.start_calls(method, request, count)
        replies = [channel.read_reply() for _ in range(count)]
        self.channel = channel
        return decode_message(replies[-1])

    def put(self, key, value, count=1):
        return get_revision(self.call("KV/Put", {1: key, 2: b"%d" % value}, count))

    def delete(self, key):
        return get_revision(self.call("KV/DeleteRange", {1: key}))

    def compact(self, revision):
        self.call("KV/Compact", {1: revision, 2: True})

    def get_current_revision(self):
        return get_revision(self.call("KV/Range", {1: b"any"}))

    def read_range(self, key, end=b""):
        return get_values(self.call("KV/Range", {1: key, 2: end}))

    def read_through_log(self, key):
        """A transaction that also writes is ordered by the Raft log."""
        reply = self.call("KV/Txn", {2: [{1: {1: key}}, {2: {1: b"unread", 2: b"0"}}]})
        return get_values(decode_message(decode_message(reply[3][0])[1][0]))

    def compare_and_set(self, key, old_value, new_value):
        comparison = {2: 3, 3: key, 7: b"%d" % old_value}
        return 2 in self.call("KV/Txn", {1: comparison, 2: {2: {1: key, 2: b"%d" % new_value}}})

    def watch(self, key):
        """Yields the revision of each change of `key`, until an OSError."""
        channel = Channel(self.host, None)
        channel.start_calls("Watch/Watch", {1: {1: key}}, is_streaming=True)
        while True:
            for event in decode_message(channel.read_reply()).get(11, []):
                yield decode_message(decode_message(event)[2][0])[3][0]


def retry_until_success(operation, *arguments):
    while True:
        try:
            return operation(*arguments)
        except OSError:
            time.sleep(0.1)
