"""The stand-in's state, its routes, and the course of a call."""

import threading
import time
from dataclasses import replace
from urllib.parse import unquote

from tests.support.servers.vendors import claude, gemini, openai
from tests.support.servers.vendors.batches import Batches
from tests.support.servers.vendors.billing import TIER_SHARES, Meter
from tests.support.servers.vendors.files import FileStore
from tests.support.servers.vendors.listener import Listener
from tests.support.servers.vendors.script import Answer, Trouble, Verbatim

KEYS = {
    "GOOGLE_API_KEY": "stand-in-gemini-key-7c41e9",
    "ANTHROPIC_API_KEY": "stand-in-claude-key-b25d08",
    "OPENAI_API_KEY": "stand-in-openai-key-3fa6c7",
}
NO_ROUTE = Verbatim(404, "<html>Not found</html>")
GARBAGE = {
    Trouble.NOT_JSON: Verbatim(200, "<html>Please sign in</html>"),
    Trouble.EMPTY_OBJECT: Verbatim(200, {}),
}


def environment_for(port):
    url = f"http://127.0.0.1:{port}"
    urls = {"GOOGLE_GEMINI_BASE_URL": url, "ANTHROPIC_BASE_URL": url}
    return urls | {"OPENAI_BASE_URL": f"{url}/v1"} | KEYS


class Vendors:
    """An error raised by a script is raised again when the `with` block ends."""

    environment_for = staticmethod(environment_for)

    def __init__(self, port=0):
        self.script = lambda call: Answer()
        self.intercept = lambda request: None  # may answer any request with a Verbatim
        self.keys = set(KEYS.values())
        self.needs_key = True
        self.models = {"gemini-3.1-pro-preview", "claude-opus-4-8", "served-model"}
        self.max_at_once = None
        self.upload_fate = "ACTIVE"

        self.requests = []  # of every kind, without their content
        self.calls = []  # the refused ones too
        self.bill = 0.0
        self.at_once = 0
        self.peak = 0
        self.uploads = []
        self.files = {}
        self.batches = Batches(self._answer_in_batch)

        self._lock = threading.Lock()
        self._meter = Meter()
        self._store = FileStore(self)
        self._listener = Listener(port, self._serve)
        self.port = self._listener.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = environment_for(self.port)

    def __enter__(self):
        threading.Thread(target=self._listener.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.stop()
        if self._listener.errors:
            raise self._listener.errors[0]

    def _serve(self, request, connection):
        self.requests.append(replace(request, content=b""))
        path = request.path.partition("?")[0]
        if "/v1beta/" in path:
            dialect = gemini
        else:
            dialect = claude if "anthropic-version" in request.headers else openai
        generates = path in ("/v1/messages", "/v1/chat/completions") or (
            dialect is gemini and path.endswith((":generateContent", ":streamGenerateContent"))
        )
        if response := self.intercept(request):
            connection.send(response)
        elif generates and request.method == "POST":
            self._generate(dialect, request, connection)
        elif path.startswith("/v1/messages/batches"):
            if response := self._key_error(claude, request) or self.batches.serve(request):
                connection.send(response)
            else:
                connection.hang_up()
        elif path.startswith("/upload/sessions/"):  # Chunks carry no key.
            connection.send(self._store.receive_chunk(request))
        else:
            connection.send(
                self._key_error(dialect, request) or self._route(dialect, request, path)
            )

    def _key_error(self, dialect, request):
        if self.needs_key and request.key not in self.keys:
            return dialect.refuse(Trouble.WRONG_KEY, request.key)  # Some servers do echo it.
        return None

    def _model_error(self, dialect, model):
        return None if model in self.models else dialect.refuse(Trouble.UNKNOWN_MODEL, model)

    def _route(self, dialect, request, path):
        match request.method, *path.strip("/").split("/", 2):
            case "GET", "v1" | "v1beta", "models":
                return Verbatim(200, dialect.list_models(sorted(self.models)))
            case "GET", "v1" | "v1beta", "models", quoted:
                found = Verbatim(200, dialect.describe_model(unquote(quoted)))
                return self._model_error(dialect, unquote(quoted)) or found
            case "POST", "tokenize":
                return openai.tokenize(request)
            case "POST", "upload", "v1beta", "files":
                return self._store.start(request)
            case "GET", "v1beta", "files", file_id:
                return self._store.get(f"files/{file_id}")
            case "DELETE", "v1beta", "files", file_id:
                return self._store.delete(f"files/{file_id}")
        return NO_ROUTE

    def _generate(self, dialect, request, connection):
        try:
            call = dialect.read_call(request)
            file_error = self._store.attach(call) if call.file_uri else None
            tokens = self._meter.count_input(call)
        except (ValueError, KeyError, OSError) as error:
            connection.send(dialect.refuse(Trouble.BAD_REQUEST, repr(error)))
            return
        response = self._key_error(dialect, request) or self._model_error(dialect, call.model)
        response = self._admit(dialect, call, response or file_error)
        outcome = None
        if not response:
            try:
                outcome = self.script(call)
                response = self._settle(dialect, call, tokens, outcome)
                if outcome in (Trouble.SILENT, Trouble.TRICKLE):
                    connection.stall(trickle=outcome is Trouble.TRICKLE)
                    return
            finally:
                # Before the reply goes out, or the client's next call could find its place taken.
                with self._lock:
                    self.at_once -= 1
        if outcome is Trouble.DROPPED:
            connection.hang_up()
            return
        call.status = response.status
        connection.send(response, only_half=outcome is Trouble.DROPPED_MID_BODY)

    def _answer_in_batch(self, request):
        """Return the response to one request of a batch, or the Trouble that kept it unsent."""
        try:
            call = claude.read_call(request)
            if call.streamed:
                raise ValueError("stream is not supported in a batch")
            tokens = self._meter.count_input(call)
        except (ValueError, KeyError, OSError) as error:
            return claude.refuse(Trouble.BAD_REQUEST, repr(error))
        call.tier, call.at = "batch", time.monotonic()
        self.calls.append(call)
        outcome = self._model_error(claude, call.model) or self.script(call)
        if outcome in (Trouble.EXPIRED, Trouble.CANCELLED):
            return outcome
        response = self._settle(claude, call, tokens, outcome)
        call.status = response.status
        return response

    def _admit(self, dialect, call, error):
        """Record the call, and give it a place. Returns the error if it gets none."""
        with self._lock:
            call.at = time.monotonic()
            self.calls.append(call)
            if error:
                return error
            if self.max_at_once is not None and self.at_once >= self.max_at_once:
                return dialect.refuse(Trouble.THROTTLED)
            self.at_once += 1
            self.peak = max(self.peak, self.at_once)
        return None

    def _settle(self, dialect, call, tokens, outcome):
        """Charge for what the script chose, and put it in the vendor's format."""
        if isinstance(outcome, Verbatim):
            return outcome
        trouble = outcome if isinstance(outcome, Trouble) else None
        if trouble and (error := dialect.refuse(trouble)):
            return error
        answer = Answer() if trouble else Answer(outcome) if isinstance(outcome, str) else outcome
        tokens = tokens.with_output(answer, call.output_cap)
        self._meter.reply_begins(call)
        with self._lock:
            self.bill += tokens.dollars(call.model) * TIER_SHARES[call.tier]
        return GARBAGE.get(trouble) or dialect.answer(call, answer, tokens, trouble)
