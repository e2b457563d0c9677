import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from polarspark.errors import InputError
from polarspark.polarization.labelling.agreement import Votes
from polarspark.scale import Scale
from polarspark.storage.label_store import LabelStore, Vote

server = pytest.importorskip("polarspark.polarization.labelling.server", exc_type=ImportError)

BALLOT = {"rater": " A ", "key": 1, "label": True}
SERVE = """
import sys
from polarspark.storage.label_store import LabelStore
from polarspark.polarization.labelling.server import labelling_server
server = labelling_server(LabelStore(sys.argv[1]), 3, "127.0.0.1", 0)
print(server.port, flush=True)
server.serve_forever()
"""


@pytest.fixture
def store(tmp_path):
    store = LabelStore(tmp_path / "labels.db", create=True)
    items = [("<b>secret", [30, 15, 14, 15, 26], 0.5), ("other", [1, 2, 9, 30, 8], 0.01)]
    store.offer(items, Scale(1, 5, 5))
    return store


@pytest.fixture
def client(store):
    return server.labelling_app(store, raters=3).test_client()


@contextmanager
def killed_afterwards(store):
    with subprocess.Popen([sys.executable, "-c", SERVE, store.path], stdout=subprocess.PIPE) as job:
        try:
            yield f"http://127.0.0.1:{int(job.stdout.readline())}"
        finally:
            job.kill()


def test_agreement_on_paper():
    # Of ten pairs of votes four differ, and six of the twenty votes are yes.
    pairs = zip("0100000010", "1110010000", strict=True)
    tally = Votes.of((str(item), vote == "1") for item, pair in enumerate(pairs) for vote in pair)
    assert tally.agreement() == pytest.approx((0.6, 1 - 0.4 / (2 * 6 * 14 / (20 * 19))))
    assert "1 polarized, 5 not, 4 tied" in str(tally)
    assert Votes.of([("a", True)]).agreement() is None
    assert Votes.of([("a", True)] * 2).agreement() == (1, None)


def test_a_rater_gets_only_the_histogram(client):
    card = client.post("/next", json={"rater": "a"}).json["card"]
    assert card == {"key": 1, "histogram": [30, 15, 14, 15, 26]}


def test_results_show_ids_as_text(client, store):
    assert client.post("/vote", json=BALLOT).json["done"] == 1
    assert store.votes() == [Vote("<b>secret", "a", True)]
    assert "&lt;b&gt;secret" in client.get("/results").text


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"json": BALLOT, "headers": {"Origin": "http://other.example"}}, 403),
        ({"json": BALLOT, "headers": {"Origin": "http://localhost:1"}}, 403),
        ({"json": BALLOT, "headers": {"Origin": "null"}}, 403),
        ({"json": BALLOT, "headers": {"Host": "other.example"}}, 403),
        ({"data": BALLOT}, 415),
        ({"json": BALLOT | {"label": "maybe"}}, 400),
        ({"json": BALLOT | {"rater": " "}}, 400),
        ({"json": BALLOT | {"key": 99}}, 409),
    ],
)
def test_foreign_and_malformed_votes_are_refused(client, store, request_, status):
    assert client.post("/vote", **request_).status_code == status
    assert store.votes() == []


def test_a_busy_port_is_named(store):
    first = server.labelling_server(store, 3, "127.0.0.1", 0)
    with first, pytest.raises(InputError, match="port="):
        server.labelling_server(store, 3, "127.0.0.1", first.port)


@pytest.mark.platform
def test_keys_undo_and_a_killed_server_in_a_browser(store):
    browsers = pytest.importorskip("playwright.sync_api")
    with browsers.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

        def press(key, progress):
            page.keyboard.press(key)
            browsers.expect(page.locator("#progress")).to_have_text(progress)

        with killed_afterwards(store) as address:
            page.goto(address)
            page.get_by_label("Your name").press_sequentially("yun")
            press("Enter", "0 labelled, 2 to go")
            assert page.locator("#histogram div").count() == 5
            assert "secret" not in page.content()
            press("n", "1 labelled, 1 to go")
            press("u", "0 labelled, 2 to go")
            press("y", "1 labelled, 1 to go")
        page.keyboard.press("n")
        browsers.expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert LabelStore(store.path).votes() == [Vote("<b>secret", "yun", True)]
