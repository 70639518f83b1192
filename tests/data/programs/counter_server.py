"""Answers each line with the next value of a durable counter. The first argument says whether it calls fsync."""

import os
import socketserver
import sys
import threading

counter_file = os.open("/data/counter", os.O_RDWR)
counter_lock = threading.Lock()


class CounterHandler(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        for _ in self.rfile:
            with counter_lock:
                value = int(os.pread(counter_file, 16, 0)) + 1
                os.pwrite(counter_file, b"%16d" % value, 0)
                if sys.argv[1] == "true":
                    os.fsync(counter_file)
            self.wfile.write(b"%d\n" % value)


socketserver.ThreadingTCPServer.allow_reuse_address = True
socketserver.ThreadingTCPServer(("", 7000), CounterHandler).serve_forever()
