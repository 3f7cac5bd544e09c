"""The webhook and the heartbeat. Their URLs are secrets, so no message repeats a library's words about them."""

import html
import json
import os
from http.client import HTTPException
from typing import Literal
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from jobs.delivery.receipts import WEBHOOK_VARIABLE
from jobs.delivery.transport import DeliveryError, with_retries
from jobs.logs import log

HEARTBEAT_VARIABLE = "CALLSHEET_HEARTBEAT_URL"
TIMEOUT_SECONDS = 10


class _NoRedirects(HTTPRedirectHandler):
    """A redirected POST loses its body, and would pass for delivered."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def slack_json(text: str) -> bytes:
    """Escaped, so that a column's name cannot become a link or call a whole channel."""
    return json.dumps({"text": html.escape(text, quote=False), "mrkdwn": False}).encode()


def post_to_webhook(text: str) -> None:
    with_retries(lambda: _request(WEBHOOK_VARIABLE, body=slack_json(text)))


def beat(event: Literal["/start", "", "/fail"]) -> None:
    """Tells the heartbeat service, if there is one. A dead service never fails a run."""
    if not os.environ.get(HEARTBEAT_VARIABLE):
        return
    try:
        with_retries(lambda: _request(HEARTBEAT_VARIABLE, suffix=event))
    except DeliveryError as fault:
        log.warning("The heartbeat was not received: %s", fault)


def secret_url(variable: str, suffix: str = "") -> str:
    try:
        url = urlsplit(os.environ[variable].strip())
        is_usable = url.scheme in ("http", "https") and url.hostname and url.port != 0 and not url.username
    except ValueError:
        is_usable = False
    if not is_usable:
        raise DeliveryError(f"{variable} must be an http:// or https:// URL, with no user name in it.")
    return url._replace(path=url.path.rstrip("/") + suffix if suffix else url.path).geturl()


def _request(variable: str, suffix: str = "", body: bytes | None = None) -> None:
    headers = {"User-Agent": "callsheet", "Content-Type": "application/json"}
    request = Request(secret_url(variable, suffix), body, headers)
    try:
        build_opener(_NoRedirects).open(request, timeout=TIMEOUT_SECONDS).close()
    except HTTPError as reply:
        reply.close()
        may_pass = reply.code == 429 or reply.code >= 500
        raise DeliveryError(f"{variable} answered with status {reply.code}.", may_pass=may_pass) from None
    except (OSError, HTTPException, ValueError) as fault:
        cause = getattr(fault, "reason", fault)
        # A request that timed out may have arrived, and has used up the wait.
        may_pass = isinstance(cause, ConnectionError)
        raise DeliveryError(f"{variable} cannot be reached ({type(cause).__name__}).", may_pass=may_pass) from None
