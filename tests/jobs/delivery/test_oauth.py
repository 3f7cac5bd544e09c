"""The token services are a mock on loopback that gives their documented replies."""

import json
from contextlib import closing
from email.message import EmailMessage

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from config.delivery import Email
from jobs.delivery.errors import DeliveryError
from jobs.delivery.smtp import MailServer

MICROSOFT = {"login": "microsoft", "tenant": "example.onmicrosoft.com", "client_id": "app-1"}
GOOGLE = {"login": "google", "key_file": "key.json"}


@pytest.fixture
def send(post, web, tmp_path, monkeypatch):
    monkeypatch.setenv("CALLSHEET_OAUTH_SECRET", "s3cret~&value")
    web.reply = json.dumps({"token_type": "Bearer", "expires_in": 3599, "access_token": post.token})
    post.start()

    def send(login):
        keys = {"host": "127.0.0.1", "port": post.port, "sender": "Job <job@example.com>", "ca_file": str(post.ca_file)}
        email = Email(**keys, **login, token_url=f"http://127.0.0.1:{web.server_port}/token")
        with closing(MailServer(email, tmp_path)) as server:
            for name in "ab":
                server.send(EmailMessage(), f"{name}@example.com")

    return send


def test_microsoft_is_asked_once_by_client_credentials(send, post, web):
    send(MICROSOFT)
    assert web.posts == [
        {
            "grant_type": "client_credentials",
            "client_id": "app-1",
            "client_secret": "s3cret~&value",
            "scope": "https://outlook.office365.com/.default",
        }
    ]
    assert (post.logins, len(post.inbox)) == (["user=job@example.com"], 2)


def test_google_is_given_an_assertion_signed_by_the_service_account(send, post, web, tmp_path):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
    (tmp_path / "key.json").write_text(json.dumps({"client_email": "robot@example.com", "private_key": pem}))
    send(GOOGLE)
    (form,) = web.posts
    public = jwt.Key.load(key.public_key(), "RS256")
    claims = jwt.decode(form["assertion"], public, ["RS256"], audience="https://oauth2.googleapis.com/token")
    assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
    assert (claims["iss"], claims["sub"]) == ("robot@example.com", "job@example.com")
    assert (claims["scope"], len(post.inbox)) == ("https://mail.google.com/", 2)


@pytest.mark.parametrize("content", ["", "[]", '{"installed": {}}', '{"client_email": "a", "private_key": "s3cret"}'])
def test_a_file_that_is_no_key_is_named(send, tmp_path, content):
    (tmp_path / "key.json").write_text(content)
    with pytest.raises(DeliveryError, match=r"key\.json cannot be read as a service account"):
        send(GOOGLE)


def test_a_refusal_by_the_token_service_is_given_in_its_words(send, post, web):
    words = "AADSTS7000222: The provided client secret keys for app 'app-1' are expired"
    web.status, web.reply = 401, json.dumps({"error": "invalid_client", "error_description": f"{words}.\r\nTrace"})
    with pytest.raises(DeliveryError, match=words):
        send(MICROSOFT)
    assert post.logins == []


def test_a_token_that_the_mail_server_refuses_is_not_blamed_on_a_password(send, post):
    post.token = "another"
    with pytest.raises(DeliveryError, match=r"535 5\.7\.8.*may send as job@example\.com") as raised:
        send(MICROSOFT)
    assert "s3cret" not in str(raised.value)
