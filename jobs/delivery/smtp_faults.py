"""Explains what went wrong with a mail server, in its own words where it gave any."""

import smtplib
import ssl

from config.delivery import Email
from jobs.delivery.errors import DeliveryError, one_line

PASSWORD_VARIABLE = "CALLSHEET_SMTP_PASSWORD"

_USE_OAUTH = 'It takes no passwords: set email.login = "microsoft".'
_ADVICE_BY_WORDS = {
    "5.7.30 ": _USE_OAUTH,
    "basic authentication is disabled": _USE_OAUTH,
    "SmtpClientAuthentication is disabled": "An administrator must allow Authenticated SMTP for this mailbox.",
    "submission rate": "Lower email.messages_per_minute.",
}
_ADVICE_BY_CODE = {
    530: f"It wants a login: set {PASSWORD_VARIABLE} or email.login, and use encryption.",
    552: "If the list is too large for it, lower email.max_attachment_mb.",
}

# OpenSSL's X509_V_ERR codes.
_UNKNOWN_AUTHORITY = range(18, 22)
_STRICT_CHECKS = range(78, 95)


class RateLimitError(DeliveryError):
    """The mailbox has sent all that it may in this minute."""


def explain(fault: OSError, email: Email, secret: str) -> DeliveryError:
    server = f"The mail server {email.host}:{email.port}"
    if isinstance(fault, smtplib.SMTPRecipientsRefused):
        fault = smtplib.SMTPResponseException(*next(iter(fault.recipients.values())))
    match fault:
        case smtplib.SMTPResponseException(smtp_code=code, smtp_error=reply):
            words = one_line(reply, secret)
            refused = "refused the login" if isinstance(fault, smtplib.SMTPAuthenticationError) else "refused"
            kind = RateLimitError if "submission rate" in words else DeliveryError
            cause = f"{server} {refused}: {code} {words}. {_advice(fault, words, email)}"
            return kind(cause.strip(), is_transient=code < 500)
        case smtplib.SMTPNotSupportedError():
            return DeliveryError(f"{server} does not offer STARTTLS. Check email.port and email.security.")
        case ssl.SSLCertVerificationError(verify_message=why, verify_code=code):
            cause = f"{server} has a certificate that is not trusted ({why}). {_certificate_advice(code, email)}"
            return DeliveryError(cause.strip())
        case ssl.SSLError():
            advice = 'Port 465 usually takes security = "tls", and 587 "starttls".'
            return DeliveryError(f"{server} did not agree on TLS. {advice}")
    if isinstance(fault, TimeoutError) or isinstance(fault.__context__, TimeoutError):
        advice = "Check email.port, email.security and email.timeout_seconds."
        return DeliveryError(f"{server} did not answer in time. {advice}", may_have_arrived=True)
    cause = f"{server} cannot be reached: {one_line(fault.strerror or fault)}."
    return DeliveryError(cause, is_transient=True, may_have_arrived=True)


def _advice(fault: smtplib.SMTPResponseException, words: str, email: Email) -> str:
    for phrase, advice in _ADVICE_BY_WORDS.items():
        if phrase in words:
            return advice
    if not isinstance(fault, smtplib.SMTPAuthenticationError):
        return _ADVICE_BY_CODE.get(fault.smtp_code, "")
    if email.login == "password":
        return f"Check email.username and {PASSWORD_VARIABLE}."
    return f"Check that the application may send as {email.login_name}."


def _certificate_advice(code: int, email: Email) -> str:
    if code in _STRICT_CHECKS:
        return "Python holds certificates strictly to RFC 5280. Have it or its authority's reissued."
    if code not in _UNKNOWN_AUTHORITY:
        return ""
    if email.ca_file:
        return "The authority in email.ca_file did not sign it, or an intermediate certificate is missing."
    return "For a private authority, set email.ca_file."
