"""The part of gRPC that etcd's KV and watch calls need. It never retries, and costs far less CPU than grpcio.

A message is a dict from the numbers of its protobuf fields to integers, bytes, messages or lists of those.
"""

import socket
import struct

DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY, WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
END_STREAM = ACK = 1
END_HEADERS = 4
INITIAL_WINDOW_SIZE = 4
WINDOW_SIZE = 1 << 30


def encode_integer(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + encode_integer(number >> 7)


def encode_message(message):
    encoded = b""
    for field, values in message.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                encoded += encode_integer(field << 3) + encode_integer(value)
            else:
                value = encode_message(value) if isinstance(value, dict) else value
                encoded += encode_integer(field << 3 | 2) + encode_integer(len(value)) + value
    return encoded


def decode_message(encoded):
    """Returns a list of integers or bytes for each field that is present."""
    message, position = {}, 0

    def decode_integer():
        nonlocal position
        position += 1
        byte = encoded[position - 1]
        return byte if byte < 128 else byte & 127 | decode_integer() << 7

    while position < len(encoded):
        tag, value = decode_integer(), decode_integer()
        if tag & 7 == 2:
            value, position = encoded[position : position + value], position + value
        message.setdefault(tag >> 3, []).append(value)
    return message


def encode_frame(frame_type, flags, stream_id, payload):
    return struct.pack(">IBI", len(payload) << 8 | frame_type, flags, stream_id) + payload


class Channel:
    """One HTTP/2 connection. Every failure is an OSError, after which the channel must not be used."""

    def __init__(self, host, timeout):
        self.socket = socket.create_connection((host.encode(), 2379), timeout)
        self.input = self.socket.makefile("rb")
        self.last_stream_id = -1
        self.partial_messages = {}  # By stream id, for the streams that have had data.
        self.socket.sendall(
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
            + encode_frame(SETTINGS, 0, 0, struct.pack(">HI", INITIAL_WINDOW_SIZE, WINDOW_SIZE))
            + encode_frame(WINDOW_UPDATE, 0, 0, struct.pack(">I", WINDOW_SIZE))
        )

    def start_calls(self, method, request, count=1, is_streaming=False):
        """The requests that are unanswered must stay below 64 KiB in all, the server's initial window."""
        fields = [":method", "POST", ":scheme", "http", ":path", f"/etcdserverpb.{method}"]
        fields += ["content-type", "application/grpc"]
        strings = [bytes([len(field)]) + field.encode() for field in fields]
        headers = b"".join(b"\0" + name + value for name, value in zip(strings[::2], strings[1::2]))
        body = encode_message(request)
        body = struct.pack(">BI", 0, len(body)) + body
        frames = []
        for _ in range(count):
            self.last_stream_id += 2
            frames.append(encode_frame(HEADERS, END_HEADERS, self.last_stream_id, headers))
            frames.append(encode_frame(DATA, 0 if is_streaming else END_STREAM, self.last_stream_id, body))
        self.socket.sendall(b"".join(frames))

    def read_bytes(self, size):
        data = self.input.read(size)
        if len(data) < size:
            raise ConnectionError("the server closed the connection")
        return data

    def read_reply(self):
        """Returns the next message of any call, still encoded."""
        while True:
            for stream_id, data in self.partial_messages.items():
                end = 5 + int.from_bytes(data[1:5], "big")
                if len(data) >= end:
                    self.partial_messages[stream_id] = data[end:]
                    return data[5:end]
            size_and_type, flags, stream_id = struct.unpack(">IBI", self.read_bytes(9))
            frame_type, payload = size_and_type & 255, self.read_bytes(size_and_type >> 8)
            if frame_type == DATA:
                self.partial_messages[stream_id] = self.partial_messages.get(stream_id, b"") + payload
            elif frame_type in (SETTINGS, PING) and not flags & ACK:
                self.socket.sendall(encode_frame(frame_type, ACK, 0, payload if frame_type == PING else b""))
            elif frame_type == GOAWAY:
                raise ConnectionError("the server is closing the connection")
            elif frame_type == RST_STREAM or frame_type == HEADERS and flags & END_STREAM:
                if self.partial_messages.pop(stream_id, None) is None:
                    raise ConnectionError("the call failed")
