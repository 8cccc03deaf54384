"""HTTP/1.1 on loopback, with a thread for each connection, and the ways to break a reply."""

import selectors
import socket
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.servers.vendors.script import Received


class Listener(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, port, serve):
        self.serve = serve
        self.connections = set()
        self.errors = []
        super().__init__(("127.0.0.1", port), Connection)

    def handle_error(self, request, client_address):
        if not isinstance(error := sys.exception(), ConnectionError):
            self.errors.append(error)

    def stop(self):
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def receive(self):
        length = int(self.headers.get("content-length", 0))
        content = self.rfile.read(length)
        if len(content) < length:
            self.hang_up()
        else:
            self.server.serve(Received(self.command, self.path, self.headers, content), self)

    do_GET = do_POST = do_DELETE = receive  # noqa: N815

    def log_message(self, *_):
        """Tests read `Vendors.requests` instead."""

    def send(self, response, only_half=False):
        content_type, content = response.encode()
        self._send_head(response.status, content_type, len(content), response.headers)
        self.wfile.write(content[: len(content) // 2] if only_half else content)
        if only_half:
            self.hang_up()

    def hang_up(self):
        self.close_connection = True

    def stall(self, trickle):
        """Returns when either side has closed the connection."""
        self.hang_up()
        if trickle:
            self._send_head(200, "text/event-stream", 10**9, {})
        with selectors.DefaultSelector() as selector:
            selector.register(self.connection, selectors.EVENT_READ)
            while not selector.select(0.02 if trickle else None):
                self.wfile.write(b"\n")

    def _send_head(self, status, content_type, length, headers):
        self.send_response_only(status)
        for name, value in {
            "content-type": content_type,
            "content-length": length,
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
