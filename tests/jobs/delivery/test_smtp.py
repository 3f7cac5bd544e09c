import socket
from contextlib import closing
from email.message import EmailMessage

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key

from config.delivery import Email
from jobs.delivery.errors import DeliveryError
from jobs.delivery.smtp import MailServer


def server(post, **changes):
    keys = {"host": "127.0.0.1", "port": post.port, "sender": "job@example.com", "ca_file": post.ca_file.name}
    return closing(MailServer(Email(**keys | changes), post.ca_file.parent))


def send(post, **changes):
    with server(post, **changes) as connection:
        connection.send(EmailMessage(), "ops@example.com")


@pytest.mark.parametrize("security", ["starttls", "tls", "none"])
def test_it_logs_in_and_sends(post, security):
    post.start(security)
    send(post, security=security)
    assert (post.logins, len(post.to("ops"))) == (["job@example.com"], 1)


def test_a_login_name_and_a_password_with_accents_work(post, monkeypatch):
    post.password = "contraseña"
    monkeypatch.setenv("CALLSHEET_SMTP_PASSWORD", post.password)
    post.start()
    send(post, username="apikey")
    assert (post.logins, len(post.inbox)) == (["apikey"], 1)


@pytest.mark.parametrize("security", ["starttls", "tls"])
@pytest.mark.parametrize("distrust", [{"ca_file": None}, {"host": "localhost"}])
def test_a_certificate_from_an_unknown_authority_or_for_another_name_gets_no_password(post, security, distrust):
    post.start(security)
    with pytest.raises(DeliveryError, match="certificate that is not trusted"):
        send(post, security=security, **distrust)
    assert post.logins == post.inbox == []


def test_a_server_without_starttls_gets_no_password(post):
    post.start("none")
    with pytest.raises(DeliveryError, match="does not offer STARTTLS"):
        send(post)
    assert post.logins == []


def test_no_password_goes_unencrypted_to_another_machine(post, monkeypatch):
    monkeypatch.setattr(socket, "create_connection", lambda *_: pytest.fail("it connected"))
    with pytest.raises(DeliveryError, match="not sent unencrypted"):
        send(post, host="smtp.example.com", security="none")


@pytest.mark.parametrize(("password", "message"), [("wrong-word", "refused the login"), ("", "wants a login")])
def test_a_wrong_or_absent_password_is_named_and_not_quoted(post, monkeypatch, password, message):
    monkeypatch.setenv("CALLSHEET_SMTP_PASSWORD", password)
    post.start()
    with server(post) as connection, pytest.raises(DeliveryError, match=message) as raised:
        connection.try_login()
    assert "wrong-word" not in str(raised.value)


def test_a_refused_login_is_not_repeated_for_every_recipient(post, monkeypatch):
    monkeypatch.setenv("CALLSHEET_SMTP_PASSWORD", "wrong-word")
    post.start()
    with server(post) as connection:
        for name in "abc":
            with pytest.raises(DeliveryError):
                connection.send(EmailMessage(), f"{name}@example.com")
    assert len(post.logins) == 2  # Once by each of the server's two mechanisms.


def test_a_passing_refusal_is_tried_three_times_and_no_more(post):
    post.start()
    post.replies["ops@example.com"] = ["451 Later"] * 5
    with pytest.raises(DeliveryError, match="refused: 451 Later"):
        send(post)
    send(post)
    assert (post.replies["ops@example.com"], len(post.inbox)) == ([], 1)


def test_a_silent_server_is_given_up_on(post):
    with socket.create_server(("127.0.0.1", post.port)), pytest.raises(DeliveryError, match="did not answer in time"):
        send(post, timeout_seconds=0.05)


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        ("550 5.7.30 Basic authentication is not supported for Client Submission", 'email.login = "microsoft"'),
        ("535 5.7.139 Authentication unsuccessful, SmtpClientAuthentication is disabled for the Tenant", "administr"),
        ("534 5.7.9 Application-specific password required", "CALLSHEET_SMTP_PASSWORD"),
    ],
)
def test_a_refused_login_gives_the_servers_own_words_and_advice_that_fits(post, reply, advice):
    post.login_reply = f"{reply} ({post.password})"
    post.start()
    with pytest.raises(DeliveryError) as raised:
        send(post)
    assert reply in str(raised.value) and advice in str(raised.value) and post.password not in str(raised.value)


@pytest.fixture
def limited(post, monkeypatch):
    """Takes 30 messages a minute, as Microsoft 365 does, by a clock that only waiting moves."""

    async def take(server, session, envelope):
        if sum(time > post.now - 60 for time in post.times) >= 30:
            post.refusals += 1
            return "421 4.4.2 Message submission rate for this client has exceeded the configured limit"
        post.times.append(post.now)
        return "250 OK"

    post.now, post.times, post.refusals, post.handle_DATA = 0, [], 0, take
    monkeypatch.setattr("jobs.delivery.pacing.monotonic", lambda: post.now)
    monkeypatch.setattr("jobs.delivery.pacing.sleep", lambda seconds: setattr(post, "now", post.now + seconds))
    post.start()
    return post


def test_mail_is_paced_so_that_none_is_refused(limited):
    with server(limited) as connection:
        for number in range(65):
            connection.send(EmailMessage(), f"agent{number}@example.com")
    assert (limited.times, limited.refusals) == ([0] * 30 + [61] * 30 + [122] * 5, 0)


def test_a_limit_that_other_mail_has_used_up_is_waited_out(limited):
    limited.times = [0] * 30
    send(limited)
    assert (limited.times[30:], limited.refusals) == ([61], 1)


def test_an_authority_that_python_finds_too_lax_is_named_as_the_cause(post):
    # The same authority without the key usage extension, as `openssl req -x509` makes one.
    authority = x509.load_pem_x509_certificate(post.authority.cert_pem.bytes())
    kept = [each for each in authority.extensions if not isinstance(each.value, x509.KeyUsage)]
    names, times = [authority.subject] * 2, (authority.not_valid_before_utc, authority.not_valid_after_utc)
    key = load_pem_private_key(post.authority.private_key_pem.bytes(), None)
    lax = x509.CertificateBuilder(*names, key.public_key(), 1, *times, kept).sign(key, SHA256())
    post.ca_file.write_bytes(lax.public_bytes(Encoding.PEM))
    post.start()
    with pytest.raises(DeliveryError, match=r"key usage.*RFC 5280.*reissued") as raised:
        send(post)
    assert "set email.ca_file" not in str(raised.value)
