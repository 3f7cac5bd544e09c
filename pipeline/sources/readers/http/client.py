"""Fetches one reply into scratch. Credentials go to the configured origin and nowhere else."""

import base64
import os
import ssl
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import tenacity

from config.errors import InputError, SettingsError
from pipeline.sources.limits import check_unpacked
from pipeline.sources.partitions import Request
from pipeline.sources.readers.http.faults import PassingError, check_status, invalid, unreachable

_TIMEOUTS_A_REPLY = 10
"""A reply that trickles in may take this many timeouts in all, and so may the wait that a server asks for."""
FIRST_WAIT_SECONDS = 1.0
_ATTEMPTS = 7


@dataclass(frozen=True)
class Reply:
    response: httpx.Response
    body: Path


def origin(url: httpx.URL) -> tuple[str, bytes]:
    return url.scheme, url.netloc


class Client:
    def __init__(self, request: Request) -> None:
        self._request = request
        try:
            given = httpx.URL(request.source.path)
        except httpx.InvalidURL:
            raise invalid(request) from None
        self.first_url = given.copy_with(userinfo=b"")
        self._credentials = _credentials(given, request)
        self._client = httpx.Client(
            headers={"User-Agent": "callsheet", "Accept-Encoding": "identity"},
            timeout=request.timeout,
            verify=ssl.create_default_context(),
            follow_redirects=True,
            event_hooks={"request": [self._sign], "response": [self._stay_secure]},
        )

    def close(self) -> None:
        self._client.close()

    def fetch(self, url: httpx.URL, *, is_resuming: bool = False) -> Reply:
        """Asks again when the server says when to, and after any passing fault once pages would be lost."""
        longest = _TIMEOUTS_A_REPLY * self._request.timeout

        def is_worth_retrying(fault: BaseException) -> bool:
            if not isinstance(fault, PassingError):
                return False
            return is_resuming if fault.retry_after is None else fault.retry_after <= longest

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(is_worth_retrying),
            wait=_wait,
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            reraise=True,
        )
        return retrying(self._fetch_once, url)

    def _fetch_once(self, url: httpx.URL) -> Reply:
        request = self._request
        target, deadline = request.new_path(), time.monotonic() + _TIMEOUTS_A_REPLY * request.timeout
        try:
            with self._client.stream("GET", url) as response, target.open("wb") as file:
                check_status(response, request.name)
                for block in response.iter_bytes():
                    check_unpacked(request.name, file.tell())
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("The reply trickles.")
                    file.write(block)
        except httpx.InvalidURL, httpx.LocalProtocolError, ValueError:
            raise invalid(request) from None
        except httpx.HTTPError as fault:
            raise unreachable(fault, request) from None
        return Reply(response, target)

    def _sign(self, asked: httpx.Request) -> None:
        for name, value in self._credentials.items():
            asked.headers.pop(name, None)
            if origin(asked.url) == origin(self.first_url):
                asked.headers[name] = value

    def _stay_secure(self, response: httpx.Response) -> None:
        if response.url.join(response.headers.get("Location", "")).scheme not in (response.url.scheme, "https"):
            raise InputError(
                f"{self._request.name} redirects to an address that is less secure, which is not followed."
            )


def _credentials(url: httpx.URL, request: Request) -> dict[str, str]:
    variable, way = request.source.token_env, request.source.token_as or "bearer"
    if not variable:
        return _basic(f"{url.username}:{url.password}") if url.userinfo else {}
    if not (token := os.environ.get(variable, "").strip()):
        raise SettingsError(f"{request.name} needs a token in the environment variable {variable}, which is unset.")
    match way.lower():
        case "bearer":
            return {"Authorization": f"Bearer {token}"}
        case "basic":
            return _basic(token if ":" in token else f"{token}:")
    return {way: token}


def _basic(login: str) -> dict[str, str]:
    return {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}


def _wait(state: tenacity.RetryCallState) -> float:
    """As long as the server asks, and with exponential backoff at the least."""
    fault = state.outcome and state.outcome.exception()
    asked = fault.retry_after if isinstance(fault, PassingError) else None
    return max(asked or 0, FIRST_WAIT_SECONDS * 2.0 ** (state.attempt_number - 1))
