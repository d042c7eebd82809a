"""`evaluate --endpoint` against a server on loopback, which solves each scene or fails on cue."""

import base64
import http.server
import io
import json
import re
import threading

import numpy as np
import pytest
from PIL import Image

import jaxvqa
from jaxvqa import cli

KEY = "sk-not-a-real-key"


def solved(prompt):
    """The answer, from the scene's text and the question's words alone."""
    objects = [set(line.split()) for line in re.findall(r"^Object \d+: (.*)", prompt, re.M)]
    for said in re.findall(r"all ((?:\w+ )?\w+)s\b", prompt):
        words = {{"ball": "sphere", "block": "cube"}.get(word, word) for word in said.split()}
        objects = [each for each in objects if not words - {"thing", "object"} <= each]
    return len(objects)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"path": self.path, "headers": self.headers})
        content = request["messages"][-1]["content"]
        reply = {"content": f"That leaves {solved(content) if isinstance(content, str) else 0}."}
        completion = {"choices": [{"message": reply, "finish_reason": "stop"}]}
        status, body = self.server.fault(content) or (200, completion)
        if status is None:
            return  # the connection drops
        self.send_response(status)
        for name, value in {"retry-after-ms": "1", "Location": "/elsewhere"}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.fault = [], lambda _: None
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/not/this")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def bench(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("endpoint") / "bench"
    flags = ["--config.data.train_size=8", "--config.data.test_size=30", "--no_images"]
    command(
        "generate", "--config=nsvqa_2hop", "--splits=train,test_2hop", "--output", folder, *flags
    )
    return folder


@pytest.fixture
def evaluate(server, bench, tmp_path):
    """The command's words."""
    model = [f"--endpoint={server.url}", "--hub_model=m", "--scene_as_text"]
    return ["evaluate", f"--benchmark={bench}", f"--predictions={tmp_path}/p.jsonl", *model]


def accuracy(result):
    return result["splits"]["test_2hop"]["answer_accuracy"]


def test_requests_go_at_once_and_the_scenes_text_suffices(
    command, evaluate, server, bench, tmp_path
):
    together = threading.Barrier(3, timeout=30)
    server.fault = lambda _: together.wait() and None
    options = '--request_options={"temperature": null, "top_k": 1}'
    result = command(*evaluate, "--concurrency=3", options)
    assert accuracy(result) == 1 == jaxvqa.score_files(bench, tmp_path / "p.jsonl").accuracy.value
    assert len(server.requests) == 30
    first = server.requests[0]
    assert (first["path"], first["model"], first["top_k"]) == ("/v1/chat/completions", "m", 1)
    assert "temperature" not in first
    assert first["headers"]["Authorization"] == f"Bearer {KEY}"
    assert KEY not in (tmp_path / "p.jsonl").read_text() + json.dumps(result)


def test_a_passing_fault_is_retried(command, evaluate, server):
    faults = [(429, "slow down"), (503, "loading")]
    server.fault = lambda _: faults.pop() if faults else None
    assert accuracy(command(*evaluate, "--concurrency=1")) == 1
    assert len(server.requests) == 32


@pytest.mark.parametrize(
    "fault",
    [
        (500, "3"),
        (400, {"error": {"message": "3"}}),
        (200, "<html>3</html>"),
        (200, {"error": {"message": "3"}}),
        (200, {"choices": []}),
        (200, {"choices": [{"message": {"content": "3"}, "finish_reason": "abort"}]}),
    ],
)
def test_a_failed_call_is_no_reply_and_is_made_again(
    command, refusal, evaluate, server, tmp_path, fault
):
    server.fault = lambda prompt: fault if "all red" in prompt else None
    assert "is kept in" in refusal(*evaluate, "--retries=0")
    failed = sum("all red" in each["messages"][0]["content"] for each in server.requests)
    assert len((tmp_path / "p.jsonl.partial").read_text().splitlines()) == 30 - failed < 30
    assert not (tmp_path / "p.jsonl").exists()
    server.requests, server.fault = [], lambda _: None
    assert accuracy(command(*evaluate)) == 1
    assert len(server.requests) == failed


def test_a_server_that_goes_away_gives_one_message_and_loses_no_reply(
    command, evaluate, server, tmp_path, capsys
):
    budget = threading.Semaphore(11)
    server.fault = lambda _: None if budget.acquire(blocking=False) else (None, None)
    assert cli.main([*evaluate, "--retries=0", "--concurrency=4"]) == 2
    errors = capsys.readouterr().err
    assert errors.count("cannot be reached") == 1
    assert "asks the remaining 19" in errors
    assert len(server.requests) <= 11 + 4
    server.requests, server.fault = [], lambda _: None
    assert accuracy(command(*evaluate)) == 1
    assert len(server.requests) == 19


@pytest.mark.parametrize(
    ("fault", "calls", "said"),
    [
        ((401, f"Wrong key: {KEY}"), 1, "OPENAI_API_KEY"),
        ((404, "no such model"), 1, "/v1"),
        ((307, ""), 1, "redirects are not followed"),
        ((400, "no such parameter"), 20, "no such parameter"),
    ],
)
def test_a_fault_that_will_last_ends_the_run(
    refusal, evaluate, server, tmp_path, fault, calls, said
):
    server.fault = lambda _: fault
    message = refusal(*evaluate, "--concurrency=1")
    assert said in message
    assert KEY not in message
    assert [each["path"] for each in server.requests] == calls * ["/v1/chat/completions"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("form", ["", "127.0.0.1:{}", "http://me:secret@127.0.0.1:{}/v1"])
def test_an_endpoint_is_a_plain_url(refusal, evaluate, server, form):
    message = refusal(*evaluate, f"--endpoint={form.format(server.server_port)}")
    assert "the endpoint is a URL" in message
    assert "secret" not in message


def test_shots_are_solved_training_examples(command, refusal, evaluate, server, bench, tmp_path):
    def shots(*flags):
        server.requests = []
        assert accuracy(command(*evaluate, f"--predictions={tmp_path}/{flags}", *flags)) == 1
        (shown,) = {tuple(m["content"] for m in r["messages"][:-1]) for r in server.requests}
        return shown

    three = shots("--shots=3")
    assert [each["role"] for each in server.requests[0]["messages"]][-3:-1] == ["user", "assistant"]
    training = [each.question.text for each in jaxvqa.BenchmarkFolder(bench).examples("train")]
    assert [prompt.split("\n")[-2] in training for prompt in three[::2]] == 3 * [True]
    assert [str(solved(prompt)) for prompt in three[::2]] == list(three[1::2])
    assert shots("--shots=2") == three[:4] != shots("--shots=2", "--seed=1")
    command(*evaluate, "--shots=1")
    assert "made with shots 1, not 0" in refusal(*evaluate)
    assert "made with shots_sha256" in refusal(*evaluate, "--shots=1", "--seed=1")
    assert "more than the 8" in refusal(*evaluate, "--shots=9")
    assert "give away" in refusal(*evaluate, "--shots=1", "--split=train")


def test_the_server_sees_the_pictures_pixels(command, server, tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(4, 6, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.bmp")
    question = {"id": "007", "image": "a.bmp", "question": "How many?", "answer": 0}
    (tmp_path / "q.json").write_text(json.dumps([question]))
    files = ["--questions", tmp_path / "q.json", "--images", tmp_path]
    model = ["--hub_model=m", f"--endpoint={server.url}/"]
    command("evaluate", *files, *model, f"--predictions={tmp_path}/p.jsonl")
    image, text = server.requests[0]["messages"][0]["content"]
    png = base64.b64decode(image["image_url"]["url"].removeprefix("data:image/png;base64,"))
    np.testing.assert_array_equal(Image.open(io.BytesIO(png)), pixels)
    assert text["text"].startswith("How many?")
    assert json.loads((tmp_path / "p.jsonl").read_text())["question_id"] == "007"
