import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx2

from reelcheck.providers import transport


def test_a_slow_upload_breaks_off_at_its_deadline_and_never_arrives(monkeypatch):
    clock, size, seconds = SimpleNamespace(monotonic=lambda: 0), 64_000_000, 120
    monkeypatch.setattr(transport, "time", clock)
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        transport.open_client(1, None) as client,
        ThreadPoolExecutor(1) as sender,
    ):
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        exchange = sender.submit(
            transport.run_within, seconds, lambda: client.post(url, content=bytes(size))
        )
        server.settimeout(seconds)
        with server.accept()[0] as connection:
            # The sockets' buffers hold only a small part, so the rest is unsent at the deadline.
            received = len(connection.recv(500_000))
            clock.monotonic = lambda: seconds
            while received < size and (chunk := connection.recv(500_000)):
                received += len(chunk)
    assert 0 < received < size
    assert isinstance(exchange.result().error, httpx2.ReadTimeout)
