"""A real llama-server on loopback, with a tiny model that takes images."""

from contextlib import suppress

import httpx
import pytest

from tests.support.servers.processes import TOOLS, eventually, free_port, require_programs, running

PROGRAM = str(TOOLS.parent / "llama" / "bin" / "llama-server")


@pytest.fixture(scope="session")
def llama_server(tmp_path_factory):
    """The spec's fields for the served model, which needs the cue "Answer:" to give a letter."""
    require_programs(PROGRAM)
    from tests.support.tiny_gguf import write_tiny_gguf

    folder, port = tmp_path_factory.mktemp("llama"), free_port()
    model, encoder = write_tiny_gguf(folder)
    command = [PROGRAM, "--model", model, "--mmproj", encoder, "--alias", "tiny", "--offline"]
    command += ["--host", "127.0.0.1", "--port", port, "--threads", 1, "--parallel", 1]
    with running(command, folder / "log", HOME=str(folder)) as process:

        def ready():
            assert process.poll() is None, (folder / "log").read_text()
            with suppress(httpx.TransportError):
                return httpx.get(f"http://127.0.0.1:{port}/health").is_success

        eventually(ready)
        yield {"provider": "openai", "model": "tiny", "endpoint": f"http://127.0.0.1:{port}/v1"}
