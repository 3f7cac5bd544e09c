"""Words what went wrong with a request, and tells the faults that may pass."""

import ssl
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx

from config.errors import InputError, NotReadyError, SettingsError
from pipeline.sources.partitions import Request

_STRICT_CHECKS = range(78, 95)
"""OpenSSL's codes for the checks of VERIFY_X509_STRICT."""
_PASSING = {202, 204, 404, 408, 423, 425, 429}


class PassingError(NotReadyError):
    """A fault that may be over in a moment."""

    retry_after: float | None = None


def _retry_after(response: httpx.Response) -> float | None:
    """The header holds seconds or a date. A 429 without it still asks for patience."""
    given = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return float(given)
    with suppress(ValueError):
        return parsedate_to_datetime(given).timestamp() - time.time()
    return 0 if response.status_code == 429 else None


def invalid(request: Request) -> SettingsError:
    return SettingsError(f"{request.name} is not a valid address, or its token is not valid text.")


def check_status(response: httpx.Response, name: str) -> None:
    status = response.status_code
    if status in _PASSING or status >= 500:
        fault = PassingError(f"{name} is not available: the server answered {status}.")
        fault.retry_after = _retry_after(response)
        raise fault
    if status in (401, 403):
        raise InputError(f"{name} refused the request ({status}). Check the token that `token_env` names.")
    if status not in (200, 203):
        raise InputError(f"{name} answered {status} in place of the whole table. Check the address.")


def unreachable(fault: httpx.HTTPError, request: Request) -> InputError:
    """The fault's own words are left out, since they can repeat the address with its secrets."""
    cause = fault.__cause__ and fault.__cause__.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        remedy = "For a private authority, point SSL_CERT_FILE at its certificate."
        if cause.verify_code in _STRICT_CHECKS:
            remedy = "Python refuses certificates that break RFC 5280. Have it issued again."
        return InputError(f"The certificate of {request.name} is not trusted ({cause.verify_message}). {remedy}")
    if isinstance(fault, httpx.TooManyRedirects):
        return InputError(f"{request.name} redirects too many times.")
    if isinstance(fault, httpx.TimeoutException):
        return PassingError(f"{request.name} timed out (data.timeout_seconds is {request.timeout:g}).")
    reason = cause.strerror if isinstance(cause, OSError) and cause.strerror else "the reply was cut off"
    return PassingError(f"{request.name} could not be fetched: {reason}.")
