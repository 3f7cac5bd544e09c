"""HTTP requests. A URL may be a secret, so a message names where it was set and never repeats a library's words."""

import os
import ssl
from typing import Any

import httpx

from jobs.delivery.errors import DeliveryError
from jobs.delivery.retries import with_retries

TIMEOUT_SECONDS = 10


def secret_url(variable: str) -> httpx.URL:
    try:
        url = httpx.URL(os.environ[variable].strip())
        if url.scheme in ("http", "https") and url.host and not url.userinfo:
            return url
    except httpx.InvalidURL, ValueError:
        pass
    raise DeliveryError(f"{variable} must be an http:// or https:// URL, with no user name in it.")


def request(name: str, url: httpx.URL | str, *, expected: tuple[int, ...] = (), **body: Any) -> httpx.Response:
    """Posts the `json` or `data` given, or else gets. Any status but success and the `expected` ones is a fault.

    Redirects are not followed, since a redirected POST loses its body and would pass for delivered.
    """

    def attempt() -> httpx.Response:
        try:
            reply = httpx.request(
                "POST" if body else "GET",
                url,
                headers={"User-Agent": "callsheet"},
                timeout=TIMEOUT_SECONDS,
                verify=ssl.create_default_context(),
                **body,
            )
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, OverflowError) as fault:
            # A request that timed out may have arrived, and has used up the wait.
            is_transient = isinstance(fault, httpx.NetworkError | httpx.RemoteProtocolError)
            cause = f"{name} cannot be reached ({type(fault).__name__})."
            raise DeliveryError(cause, is_transient=is_transient) from None
        if reply.is_success or reply.status_code in expected:
            return reply
        raise refusal(name, reply.status_code)

    return with_retries(attempt)


def refusal(name: str, status: int) -> DeliveryError:
    is_transient = httpx.codes.is_server_error(status) or status == httpx.codes.TOO_MANY_REQUESTS
    return DeliveryError(f"{name} answered with status {status}.", is_transient=is_transient)
