import subprocess
import sys
from contextlib import contextmanager

import pytest

from polarspark.errors import InputError
from polarspark.polarization.labelling.agreement import Votes
from polarspark.scale import Scale
from polarspark.storage.label_store import LabelStore, SeenItem, Vote
from tests.browser import DESKTOP, PHONE, chromium

server = pytest.importorskip("polarspark.polarization.labelling.server", exc_type=ImportError)

FIRST = SeenItem("<b>secret", (30, 15, 14, 15, 26))
BALLOT = {"rater": " A ", "key": 1, "label": True}
SERVE = """
import sys
from polarspark.storage.label_store import LabelStore
from polarspark.polarization.labelling.server import labelling_server
server, link = labelling_server(LabelStore(sys.argv[1]), 3, "127.0.0.1", 0)
print(link, flush=True)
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
            yield job.stdout.readline().decode().strip()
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
    assert store.votes() == [Vote(FIRST, "a", True)]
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
    first, _ = server.labelling_server(store, 3, "127.0.0.1", 0)
    with first, pytest.raises(InputError, match="port="):
        server.labelling_server(store, 3, "127.0.0.1", first.port)


def test_accents_typed_either_way_are_one_rater(client):
    client.post("/vote", json=BALLOT | {"rater": "Zoe\u0308"})
    assert client.post("/next", json={"rater": "zo\u00eb"}).json["done"] == 1


def test_results_sort_numbers_as_numbers(client, store):
    store.offer([(name, [1, 2, 3, 4, 5], 0.5) for name in ("10", "9", "b", "100")], Scale(1, 5, 5))
    while card := store.next_card("a", raters=1):
        store.vote(card.key, "a", True)
    page = client.get("/results").text
    order = [f"<td>{name}</td>" for name in ("9", "10", "100", "b")]
    assert sorted(order, key=page.index) == order


def test_off_loopback_only_the_secret_link_is_answered(store):
    listening, link = server.labelling_server(store, 3, "0.0.0.0", 0)
    listening.server_close()
    client, root = listening.app.test_client(), "/" + link.split("/")[3]
    assert len(root) > 32
    for wrong in ("", root[:-1], "/é"):
        assert client.post(f"{wrong}/vote", json=BALLOT).status_code == 403
        for path in ("/", "/results", "/static/label.js"):
            refusal = client.get(wrong + path)
            assert (refusal.status_code, root in refusal.text) == (403, False)
    assert store.votes() == []
    assert client.get(f"{root}/static/label.js").status_code == 200
    assert client.post(f"{root}/vote", json=BALLOT).json["done"] == 1


@contextmanager
def signed_in(store, screen=DESKTOP):
    with chromium() as browser, killed_afterwards(store) as link:
        page = browser.new_page(**screen)
        page.goto(link)
        page.get_by_label("Your name").press_sequentially("Yun")
        press(page, "Enter", "0 labelled, 2 to go")
        yield page


def press(page, key, progress):
    page.keyboard.press(key)
    page.get_by_text(progress).wait_for()


@pytest.mark.platform
def test_keys_undo_and_a_change_of_name(store):
    with signed_in(store) as page:
        assert page.locator("#histogram div").count() == 5
        assert "secret" not in page.content()
        press(page, "n", "1 labelled, 1 to go")
        assert page.get_by_role("status").inner_text() == "✓ Vote 1 saved: not polarized."
        press(page, "u", "0 labelled, 2 to go")
        press(page, "y", "1 labelled, 1 to go")
        assert page.locator("#name").inner_text() == "Yun"
        page.get_by_role("button", name="Change name").click()
        page.keyboard.type("Nuy")
        press(page, "Enter", "0 labelled, 2 to go")
        assert page.locator("#name").inner_text() == "Nuy"
    assert store.votes() == [Vote(FIRST, "yun", True)]


@pytest.mark.platform
@pytest.mark.parametrize("screen", [DESKTOP, PHONE])
def test_a_double_click_or_tap_counts_once(store, screen):
    with signed_in(store, screen) as page:

        def twice(key, progress):
            box = page.locator(f"[data-key={key}]").bounding_box()
            hit = page.touchscreen.tap if screen is PHONE else page.mouse.click
            hit(box["x"] + 9, box["y"] + 9)
            page.wait_for_timeout(150)
            hit(box["x"] + 9, box["y"] + 9)
            page.get_by_text(progress).wait_for()
            return len(store.votes())

        assert twice("y", "1 labelled") == 1
        assert twice("n", "2 labelled") == 2
        assert twice("u", "1 labelled") == 1


@pytest.mark.platform
def test_a_request_that_hangs_or_fails_is_shown(store):
    with signed_in(store) as page:
        held = []
        page.route("**/vote", lambda route: held.append(route))
        press(page, "y", "Waiting for the server")
        held[0].abort()
        page.get_by_text("Not saved. Is the label job running?").wait_for()
    assert store.votes() == []
