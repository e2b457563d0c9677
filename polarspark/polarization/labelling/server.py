"""The labelling page's server. Needs the `label` extra."""

from __future__ import annotations

import ipaddress
import logging
import re
import secrets
import socket
from typing import Annotated, Any
from urllib.parse import urlsplit

from flask import Flask, Response, abort, render_template, request
from pydantic import AfterValidator, BaseModel, Field, StrictBool, ValidationError
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from polarspark.errors import InputError
from polarspark.polarization.labelling.agreement import votes_in
from polarspark.storage.label_store import Card, LabelStore, SeenItem, rater_key


class Rater(BaseModel):
    rater: Annotated[str, Field(max_length=80, pattern=r"\S"), AfterValidator(rater_key)]


class Undo(Rater):
    key: int = Field(ge=0, lt=2**63)


class Ballot(Undo):
    label: StrictBool


def labelling_app(
    store: LabelStore, raters: int, host: str = "localhost", secret: str = ""
) -> Flask:
    """The page and its three calls. Each answers with the card to show next.

    With a `secret`, everything lies under /SECRET/, and nothing else is answered.
    """
    store.upgrade()
    root = f"/{secret}" if secret else ""
    app = Flask(__name__, static_url_path=f"{root}/static")
    app.config["MAX_CONTENT_LENGTH"] = 4096
    bins = [f"{centre:.3g}" for centre in store.scale().centres]

    def show(rater: str, card: Card | None = None) -> dict[str, Any]:
        card = card or store.next_card(rater, raters)
        done, left = store.progress(rater, raters)
        shown = {"card": card and card._asdict(), "bins": bins, "latest": store.latest(rater)}
        return shown | {"done": done, "left": left}

    @app.before_request
    def refuse_strangers() -> None:
        if secret:
            if not secrets.compare_digest(request.path.split("/")[1].encode(), secret.encode()):
                abort(403, "Open the whole link that the label job printed when it last started.")
        elif not _is_own_name(urlsplit(request.host_url).hostname or "", host):
            abort(403, "Open this page by its address, or pass its name as --host.")
        if request.origin not in (None, request.host_url.rstrip("/")):
            abort(403, "Votes are taken only from this page.")

    @app.after_request
    def keep_to_this_page(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = "default-src 'self'; frame-ancestors 'none'"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.get(f"{root}/")
    def page() -> str:
        return render_template("label.html")

    @app.get(f"{root}/results")
    def results() -> str:
        tally = votes_in(store)
        items = sorted(tally.items, key=_natural_order)
        return render_template("results.html", tally=tally, items=items, majority=tally.majority)

    @app.post(f"{root}/next")
    def next_card() -> dict[str, Any]:
        return show(Rater.model_validate(request.json).rater)

    @app.post(f"{root}/vote")
    def vote() -> dict[str, Any]:
        ballot = Ballot.model_validate(request.json)
        if not store.vote(ballot.key, ballot.rater, ballot.label):
            abort(409, "That item has left the queue. Reload the page.")
        return show(ballot.rater)

    @app.post(f"{root}/undo")
    def undo() -> dict[str, Any]:
        asked = Undo.model_validate(request.json)
        return show(asked.rater, store.undo(asked.key, asked.rater))

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> Any:
        return ({"error": error.description}, error.code) if request.method == "POST" else error

    app.register_error_handler(ValidationError, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(InputError, lambda error: ({"error": error.with_flags()}, 500))
    return app


def labelling_server(
    store: LabelStore, raters: int, host: str, port: int
) -> tuple[BaseWSGIServer, str]:
    """A server that is listening, and answers once `serve_forever` is called; and its link.

    If other machines can reach the address, the link holds a new secret.
    """
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:  # Bound here, because werkzeug exits the process when it cannot bind.
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Pass another --port or --host."
        ) from None
    with listener:
        address, port = ipaddress.ip_address(listener.getsockname()[0]), listener.getsockname()[1]
        secret = "" if address.is_loopback else secrets.token_hex(16)
        app = labelling_app(store, raters, host, secret)
        server = make_server(host, port, app, threaded=True, fd=listener.fileno())
    name = socket.gethostname() if address.is_unspecified else f"[{host}]" if ":" in host else host
    return server, f"http://{name}:{port}/" + (f"{secret}/" if secret else "")


def _is_own_name(name: str, host: str) -> bool:
    """Another site can point a name of its own at this address, but it cannot be an address."""
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name in ("localhost", host.lower(), socket.gethostname().lower())
    return True


def _natural_order(item: SeenItem) -> list[str | int]:
    """Item 9 comes before item 10."""
    parts = re.split(r"([0-9]{1,100})", item.item_id)
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]
