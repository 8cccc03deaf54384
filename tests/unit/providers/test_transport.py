import socket
import threading
import time

from reelcheck.providers.transport import open_client, run_within


def test_a_slow_upload_breaks_off_at_its_deadline_and_never_arrives():
    size, received = 64_000_000, 0
    with socket.create_server(("127.0.0.1", 0)) as server, open_client(1, None) as client:
        url, given_up = f"http://127.0.0.1:{server.getsockname()[1]}", threading.Event()
        content = bytes(size)

        def send():
            run_within(0.5, lambda: client.post(url, content=content))
            given_up.set()

        threading.Thread(target=send).start()
        server.settimeout(30)
        with server.accept()[0] as connection:
            while received < size and (chunk := connection.recv(500_000)):
                received += len(chunk)
                if not given_up.is_set():
                    time.sleep(0.05)  # slow, but never so slow that one write times out
    assert 0 < received < size
