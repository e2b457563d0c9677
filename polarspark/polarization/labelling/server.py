"""The labelling page's server. Needs the `label` extra."""

from __future__ import annotations

import ipaddress
import logging
import socket
from typing import Annotated, Any
from urllib.parse import urlsplit

from flask import Flask, Response, abort, render_template, request
from pydantic import BaseModel, Field, StrictBool, StringConstraints, ValidationError
from werkzeug.serving import BaseWSGIServer, make_server

from polarspark.errors import InputError
from polarspark.polarization.labelling.agreement import Votes
from polarspark.storage.label_store import Card, LabelStore


class Rater(BaseModel):
    rater: Annotated[
        str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=80)
    ]


class Ballot(Rater):
    key: int = Field(ge=0, lt=2**63)
    label: StrictBool


def labelling_app(store: LabelStore, raters: int, host: str = "localhost") -> Flask:
    """The page and its three calls. Each answers with the card to show next."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 4096
    own_names = {"localhost", host.lower(), socket.gethostname().lower()}
    bins = [f"{centre:.3g}" for centre in store.scale().centres]

    def show(rater: str, card: Card | None = None) -> dict[str, Any]:
        card = card or store.next_card(rater, raters)
        done, left = store.progress(rater, raters)
        return {"card": card and card._asdict(), "bins": bins, "done": done, "left": left}

    @app.before_request
    def refuse_other_sites() -> None:
        # Another site can point a name of its own at this address, but cannot be an address.
        name = urlsplit(request.host_url).hostname or ""
        if name not in own_names and not _is_address(name):
            abort(403, "Open this page by its address, or pass its name as --host.")
        if request.origin not in (None, request.host_url.rstrip("/")):
            abort(403, "Votes are taken only from this page.")

    @app.after_request
    def forbid_embedding(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = "default-src 'self'; frame-ancestors 'none'"
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.get("/")
    def page() -> str:
        return render_template("label.html")

    @app.get("/results")
    def results() -> str:
        tally = Votes.of((vote.item_id, vote.label) for vote in store.votes())
        return render_template("results.html", tally=tally, majority=tally.majority)

    @app.post("/next")
    def next_card() -> dict[str, Any]:
        return show(Rater.model_validate(request.json).rater)

    @app.post("/vote")
    def vote() -> dict[str, Any]:
        ballot = Ballot.model_validate(request.json)
        if not store.vote(ballot.key, ballot.rater, ballot.label):
            abort(409, "That item has left the queue. Reload the page.")
        return show(ballot.rater)

    @app.post("/undo")
    def undo() -> dict[str, Any]:
        rater = Rater.model_validate(request.json).rater
        return show(rater, store.undo(rater))

    app.register_error_handler(ValidationError, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(InputError, lambda error: ({"error": str(error)}, 500))
    app.register_error_handler(409, lambda error: ({"error": error.description}, 409))
    return app


def labelling_server(store: LabelStore, raters: int, host: str, port: int) -> BaseWSGIServer:
    """A server that is listening, and answers once `serve_forever` is called."""
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:  # Bound here, because werkzeug exits the process when it cannot bind.
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Pass another --port or --host."
        ) from None
    with listener:
        app, port = labelling_app(store, raters, host), listener.getsockname()[1]
        return make_server(host, port, app, threaded=True, fd=listener.fileno())


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
