"""A server in front of MinIO that fails as AWS or another S3 server would, and stands in for STS.

It passes each request on unchanged, so MinIO still checks every signature.
"""

import http.client
import os
import ssl
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from reelcheck.files import s3

BROKEN_BODY = "a body that breaks off"
_CREDENTIALS = """<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
<AccessKeyId>{}</AccessKeyId><SecretAccessKey>{}</SecretAccessKey><SessionToken></SessionToken>
<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>
<AssumedRoleUser><Arn>arn:aws:sts::000000000000:assumed-role/test/test</Arn></AssumedRoleUser>
</AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"""


@dataclass
class Request:
    method: str
    path: str
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def is_for_sts(self):
        return self.body.startswith(b"Action=AssumeRole")


class Front(ThreadingHTTPServer):
    """`fault` gives each request's (status, code), or None to serve it."""

    def __init__(self, minio, certificates=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.fault, self.ignores_conditions = [], lambda _request: None, False
        self.served_bytes, self.counting = 0, threading.Lock()
        self.keys = os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
        self.url = f"{urlsplit(minio).scheme}://127.0.0.1:{self.server_port}"
        self.minio, self._trust = minio, None
        if certificates:
            self._trust = ssl.create_default_context(cafile=certificates / "ca.crt")
            own = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            own.load_cert_chain(certificates / "public.crt", certificates / "private.key")
            self.socket = own.wrap_socket(self.socket, server_side=True)

    def fail(self, fault, times, when=lambda _request: True):
        left = iter(range(times))
        self.fault = lambda request: fault if when(request) and next(left, -1) >= 0 else None

    def to_minio(self):
        if self._trust:
            return http.client.HTTPSConnection(urlsplit(self.minio).netloc, context=self._trust)
        return http.client.HTTPConnection(urlsplit(self.minio).netloc)


@contextmanager
def in_front(monkeypatch, minio, certificates=None):
    """Send this process's requests through a `Front`, as if it had sent none before."""
    with Front(minio, certificates) as front:
        threading.Thread(target=front.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", front.url)
        monkeypatch.setattr(s3, "_has_worked", threading.Event())
        monkeypatch.setattr(s3, "FIRST_WAIT_SECONDS", 0)
        s3.client.cache_clear()
        try:
            yield front
        finally:
            s3.client.cache_clear()
            front.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def serve(self):
        request = Request(self.command, self.path, self.headers, self._body())
        self.server.requests.append(request)
        fault = self.server.fault(request)
        if fault and fault != BROKEN_BODY:
            error = f"<Error><Code>{fault[1]}</Code><Message>As told.</Message></Error>"
            error = f"<ErrorResponse>{error}</ErrorResponse>" if request.is_for_sts else error
            return self._reply(fault[0], [("Content-Length", len(error))], error.encode())
        if request.is_for_sts:
            body = _CREDENTIALS.format(*self.server.keys).encode()
            return self._reply(200, [("Content-Length", len(body))], body)
        status, headers, body = self._passed_on(request)
        with self.server.counting:
            self.server.served_bytes += len(body)
        if status == 412 and self.server.ignores_conditions:
            status, headers, body = 200, [("Content-Length", 0)], b""
        self.close_connection = fault == BROKEN_BODY
        return self._reply(status, headers, body[:-1] if fault else body)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = serve  # noqa: N815

    def _body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while True:
            body += self.rfile.read(size := int(self.rfile.readline(), 16))
            self.rfile.readline()
            if not size:
                return body

    def _passed_on(self, request):
        connection = self.server.to_minio()
        chunked = request.headers["Transfer-Encoding"] == "chunked"
        given = (request.method, request.path, request.body, dict(request.headers))
        connection.request(*given, encode_chunked=chunked)
        reply = connection.getresponse()
        body, headers = reply.read(), dict(reply.getheaders())
        connection.close()
        if headers.pop("Transfer-Encoding", None):
            headers["Content-Length"] = len(body)
        headers.pop("Connection", None)
        return reply.status, headers.items(), body

    def _reply(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
