"""OAuth 2.0 access tokens for SMTP, by the two grants that need nobody at a browser."""

import json
import os
import time
from pathlib import Path

from config.delivery import Email
from jobs.delivery.errors import DeliveryError, one_line
from jobs.delivery.http import request

SECRET_VARIABLE = "CALLSHEET_OAUTH_SECRET"

_ASSERTION_SECONDS = 600
_REFUSALS = (400, 401, 403)


def access_token(email: Email, folder: Path) -> str:
    url, form = _microsoft_grant(email) if email.login == "microsoft" else _google_grant(email, folder)
    service = f"{email.login.title()}'s token service"
    reply = request(service, email.token_url or url, expected=_REFUSALS, data=form)
    try:
        answer = dict(reply.json())
    except ValueError, TypeError:
        answer = {}
    if token := answer.get("access_token"):
        return str(token)
    cause = answer.get("error_description") or answer.get("error") or f"status {reply.status_code}"
    raise DeliveryError(f"{service} gave no token: {one_line(cause, form.get('client_secret', ''))}.")


def _microsoft_grant(email: Email) -> tuple[str, dict[str, str]]:
    """The client credentials grant."""
    secret = os.environ.get(SECRET_VARIABLE, "").strip()
    if not secret:
        raise DeliveryError(f'email.login = "microsoft" needs the client secret in {SECRET_VARIABLE}.')
    return f"https://login.microsoftonline.com/{email.tenant}/oauth2/v2.0/token", {
        "grant_type": "client_credentials",
        "client_id": email.client_id or "",
        "client_secret": secret,
        "scope": "https://outlook.office365.com/.default",
    }


def _google_grant(email: Email, folder: Path) -> tuple[str, dict[str, str]]:
    """The JWT bearer grant, for a service account with domain-wide delegation."""
    try:
        import jwt
        from jwt.algorithms import RSAAlgorithm  # noqa: F401  It is there only with cryptography.
    except ImportError:
        raise DeliveryError('email.login = "google" needs the google extra: install callsheet[google].') from None
    url, file, now = "https://oauth2.googleapis.com/token", folder / (email.key_file or ""), int(time.time())
    try:
        key = json.loads(file.read_bytes())
        claims = {
            "iss": key["client_email"],
            "sub": email.login_name,
            "scope": "https://mail.google.com/",
            "aud": url,
            "iat": now,
            "exp": now + _ASSERTION_SECONDS,
        }
        assertion = jwt.encode(claims, jwt.Key.load(key["private_key"], "RS256"), "RS256")
    except OSError, ValueError, KeyError, TypeError, jwt.PyJWTError:
        raise DeliveryError(f"email.key_file: {file} cannot be read as a service account's JSON key.") from None
    return url, {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion}
