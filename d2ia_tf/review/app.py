"""The review page's routes, and who may use them."""

import io
import secrets
from typing import Any

import flask
from werkzeug.exceptions import HTTPException

from d2ia_tf.errors import InputError
from d2ia_tf.photos.decoding import open_photo
from d2ia_tf.review.library import Library
from d2ia_tf.review.photo import VERDICTS
from d2ia_tf.review.views import completions, find
from d2ia_tf.review.worker import Worker

_LONGEST_SIDES = {"small": 560, "large": 1800}
_MOST_PHOTOS = 200
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(library: Library, worker: Worker, secret: str) -> flask.Flask:
    """Every route lies under `/secret/`. Photos are named by an id, so no request can name another file."""
    app = flask.Flask(__name__, static_url_path=f"/{secret}/static")
    routes = flask.Blueprint("review", __name__, url_prefix=f"/{secret}")
    # Any other name for this machine may be another site's, rebound to it.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=2**20)
    app.before_request(lambda: _refuse_strangers(secret))
    app.after_request(_add_headers)
    app.register_error_handler(HTTPException, lambda error: _plain(error.description, error.code))
    app.register_error_handler(InputError, lambda error: _plain(library.relative(str(error)), 400))

    @routes.get("/")
    def page() -> str:
        return flask.render_template("review.html", folder=library.title, subfolders=library.subfolders())

    @routes.get("/api/status")
    def status() -> dict[str, Any]:
        return worker.status() | library.status()

    @routes.get("/api/view")
    def view() -> dict[str, Any]:
        asked = flask.request.args
        return find(
            library, worker, asked.get("view", "open"), asked.get("text", ""), asked.get("folder", "")
        )

    @routes.get("/api/photos")
    def photos() -> list[dict[str, Any]]:
        ids = flask.request.args.get("ids", "").split(",")
        if len(ids) > _MOST_PHOTOS:
            raise InputError(f"ask for at most {_MOST_PHOTOS} photos at a time")
        wanted = [library.photo(each) for each in ids]
        worker.prefer(wanted)
        return [library.describe(photo) for photo in wanted]

    @routes.get("/api/completions")
    def complete() -> list[dict[str, Any]]:
        return completions(library, flask.request.args.get("text", ""))

    @routes.post("/api/decisions")
    def decide() -> dict[str, Any]:
        """Answers once the sidecars are written, with the changes that would undo these."""
        undo, errors = [], []
        changes = {library.photo(id): its for id, its in _changes(flask.request.json).items()}
        for photo, its in changes.items():
            try:
                if_open = {change["tag"] for change in its if change.get("if_open")}
                before = library.decide(photo, {change["tag"]: change["verdict"] for change in its}, if_open)
            except InputError as error:
                errors.append(library.relative(str(error)))
                continue
            undo += [{"photo": photo.id, "tag": tag, "verdict": verdict} for tag, verdict in before.items()]
        return {"undo": undo, "errors": errors}

    @routes.post("/api/learn")
    def learn() -> tuple[dict[str, Any], int]:
        worker.learn()
        return {}, 202

    @routes.post("/api/go-back")
    def go_back() -> tuple[dict[str, Any], int]:
        worker.go_back()
        return {}, 202

    @routes.get("/photos/<id>/<any(small, large):size>")
    def picture(id: str, size: str) -> flask.Response:
        side, encoded = _LONGEST_SIDES[size], io.BytesIO()
        image = open_photo(library.file_of(library.photo(id)), side * 2 // 3)
        image.thumbnail((side, side))
        image.save(encoded, "JPEG", quality=85)
        # The address holds the version of the file.
        headers = {"Cache-Control": "private, max-age=86400"}
        return flask.Response(encoded.getvalue(), mimetype="image/jpeg", headers=headers)

    app.register_blueprint(routes)
    return app


def _refuse_strangers(secret: str) -> None:
    request, headers = flask.request, flask.request.headers
    if not secrets.compare_digest(request.path.split("/")[1].encode(errors="replace"), secret.encode()):
        flask.abort(403, "Open the whole address that `d2ia review` printed.")
    own = request.host_url.removesuffix("/")
    follows_a_link = (request.endpoint, headers.get("Sec-Fetch-Dest")) == ("review.page", "document")
    from_elsewhere = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if headers.get("Origin", own) != own or (from_elsewhere and not follows_a_link):
        flask.abort(403, "only the review page itself may ask for this")


def _add_headers(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    if flask.request.path.endswith(".js"):  # Windows's registry may give a type that browsers refuse to run.
        response.mimetype = "text/javascript"
    return response


def _plain(message: str, code: int) -> flask.Response:
    return flask.Response(message.encode(errors="replace"), code, mimetype="text/plain")


def _changes(body: Any) -> dict[str, list[dict[str, Any]]]:
    """By the photo's id."""
    by_photo: dict[str, list[dict[str, Any]]] = {}
    changes: Any = body.get("changes") if isinstance(body, dict) else None
    for change in changes if isinstance(changes, list) else [{}]:
        match change:
            case {"photo": str(id), "tag": str(), "verdict": str(verdict)} if verdict in VERDICTS:
                by_photo.setdefault(id, []).append(change)
            case _:
                raise InputError(f"each of the changes is a photo, a tag and one of {', '.join(VERDICTS)}")
    return by_photo
