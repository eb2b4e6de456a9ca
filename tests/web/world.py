"""A running Assay with a bank, a scripted model and people, shared by the tests of the web app."""

import base64
import json
import shlex
import threading
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from functools import cached_property
from uuid import uuid4

from tests.support.banks import question, simple_bank, write_question
from tests.support.browser import HOSTILE
from tests.support.model_server import ModelServer, Reply, bash
from tests.support.processes import CAMPAIGNS, Api, Assay, ControlPlaneApi, reserved_port
from tests.support.structures import FCC, box, poscar

PASSWORD = "a long enough password"
KEY = "sk-the-stored-key"
SETS = "/api/evaluations/question-sets"
COPPER = poscar(box(3.6), Cu=FCC)
HOSTILE_NAME = """<img id=planted src=x onerror=alert(1)> "a" #1?&%41.txt"""
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
FILES = {
    "notes.txt": HOSTILE.encode(),
    "out/table.csv": b'T,phase\n300,"fcc, ordered"\n400,<img id=planted>\n',
    "result.json": b'{"gap":1.5,"kind":"direct"}',
    "plot.png": base64.b64decode(PIXEL),
    "POSCAR": COPPER.encode(),
    "page.html": b"<script>alert(1)</script><img id=planted src=x>",
    "figure.svg": b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>alert(1)</script></svg>',
    "data.bin": b"\0\1\2",
    HOSTILE_NAME: b"oddly named",
}


def _write_bank(bank):
    simple_bank(bank, 60)
    for name in ("files", "held", "rejected", "wrong"):
        fields = {"domain": "alloy", "difficulty": "hard", "tags": ["special"], "intent": HOSTILE}
        document = question(name, human_prompt_seed=f"Prompt of {name}: {HOSTILE}", **fields)
        write_question(bank, document, data={"POSCAR": COPPER})
    return write_question(bank, question("judged", {"sound": ("llm_binary_judge", None)}))


class World:
    def __init__(self, folder):
        self.assay = Assay(folder / "home")
        self.bank = _write_bank(folder / "bank")
        self.outside = folder / "outside.txt"
        self.outside.write_text("not for an agent's readers")
        self.model = ModelServer(self._reply)
        # The model waits at these until a test sets them.
        self.gates = defaultdict(threading.Event)
        self._server = ExitStack()

    @contextmanager
    def running(self):
        # The port stays ours while a test restarts the server.
        with self.model, reserved_port() as port, self._server:
            self.assay.home.mkdir()
            named = {"model": "openai/scripted", "base_url": self.model.url(), "api_key": KEY}
            prices = {"openai/scripted": {"input": 1000, "output": 2000}}
            config = {"models": {"scripted": named}, "prices": prices, "workers": 1}
            (self.assay.home / "config.yaml").write_text(json.dumps(config))
            self.start(port)
            try:
                yield self
            finally:
                for gate in self.gates.values():
                    gate.set()

    def start(self, port):
        plane = self._server.enter_context(self.assay.serve("--bank", self.bank, "--port", port))
        self.url, self.link, self.admin = plane.url, plane.link, plane.api

    def stop(self):
        self._server.close()

    def _reply(self, request):
        if "Prompt of" not in request.prompt:
            return self._chat(request)
        if "Prompt of rejected" in request.prompt:
            return Reply("This key may not use the model.", status=400)
        if "Prompt of wrong" in request.prompt:
            return "It is 41."
        if "Prompt of held" in request.prompt:
            return bash("sleep 600")
        if "Prompt of files" not in request.prompt:
            return "It is 42."
        if request.turn == 0:
            steps = [
                f"echo {base64.b64encode(data).decode()} | base64 -d > {shlex.quote(n)}" for n, data in FILES.items()
            ]
            links = [f"ln -s {self.outside} link.txt", f"ln -s {self.outside.parent} linked", "mkfifo pipe"]
            return bash("; ".join(["mkdir out", *steps, *links, "cat notes.txt"]), thinking="Write them all.")
        if "Wait for the gate" in json.dumps(request.messages):
            self.gates["files"].wait()
        return f"42 {HOSTILE}"

    def _chat(self, request):
        """Does what the last message says: "run COMMAND" or "count N". Anything else it repeats."""
        last = max(index for index, message in enumerate(request.messages) if message["role"] == "user")
        content, steps = request.messages[last]["content"], (len(request.messages) - last) // 2
        text = content if isinstance(content, str) else content[-1]["text"]
        verb, _, rest = text.splitlines()[-1].partition(" ")
        if verb == "run" and not steps:
            return bash(rest)
        if verb == "count" and steps < int(rest):
            self.gates[f"count {steps}"].wait()
            return bash(f"echo step {steps}")
        return f"Done: {request.tool_results[-1] if steps else text}"

    def member(self, **fields):
        """A new account's client, with its `name`."""
        name = f"user-{uuid4().hex[:8]}"
        self.admin.ok("POST", "/api/users", json={"name": name, "password": PASSWORD, **fields})
        client = ControlPlaneApi(self.url, self.cookie_of(name).ok("POST", "/api/tokens", json={})["token"])
        client.name = name
        return client

    def cookie_of(self, name, password=PASSWORD):
        client = Api(self.url)
        assert client.post("/login", data={"name": name, "password": password}).status_code == 303
        return client

    def sign_in(self, page, member, path="/"):
        page.goto(self.url + path)
        page.get_by_label("Name").fill(member.name)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(self.url + path)
        return page

    @cached_property
    def author(self):
        return self.member()

    @cached_property
    def campaign(self):
        """The author's, finished. Attempt 1 left `FILES`, 2 is wrong, and 3 has no score."""
        ids = ["files", "wrong", "rejected", "q0"]
        campaign_id = self.author.launch(question_ids=ids, model_name="scripted", label=HOSTILE, max_parallelism=4)
        self.author.settled(campaign_id)
        return campaign_id

    @cached_property
    def session(self):
        """The author's, with an upload and one exchange."""
        session_id = self.new_session(self.author)
        self.author.ok("POST", f"/api/sessions/{session_id}/files", files={"file": ("POSCAR", COPPER)})
        self.say(self.author, session_id, HOSTILE)
        return session_id

    @cached_property
    def question_set(self):
        return self.author.ok("POST", SETS, json={"name": HOSTILE, "question_ids": ["q0"]})["set_id"]

    @property
    def attempt_api(self):
        return f"{CAMPAIGNS}/{self.campaign}/attempts/1"

    def new_session(self, client):
        return client.ok("POST", "/api/sessions", json={"model_name": "scripted"})["session_id"]

    def say(self, client, session_id, text):
        client.ok("POST", f"/api/sessions/{session_id}/messages", json={"text": text})
        return client.ok("GET", f"/api/sessions/{session_id}", params={"wait": 60})


def messages(response):
    """The messages of an event stream, each as its fields."""
    fields = {}
    for line in response.iter_lines():
        if line:
            name, _, value = line.partition(":")
            fields[name] = value.strip()
        elif fields:
            yield fields
            fields = {}


def press(scope, name):
    button = scope.get_by_role("button", name=name, exact=True)
    # A page shows its buttons before its scripts listen to them.
    button.wait_for()
    button.page.wait_for_load_state()
    button.click()


def confirm(page, name):
    press(page, name)
    press(page.locator("#confirm"), name)
