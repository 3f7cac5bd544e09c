import gzip
import ssl

import pytest
import tenacity
import trustme
from cryptography import x509

from config.data import Source
from config.errors import InputError, NotReadyError, SettingsError

CSV = b"id,plan\n007,Plus\n"


def test_the_token_follows_a_redirect_only_on_its_own_origin(read, serve):
    storage = serve({"/signed": (200, {}, gzip.compress(CSV))})
    crm = serve({"/a": (302, {"Location": "/b"}, b""), "/b": (307, {"Location": f"{storage.url}/signed"}, b"")})
    assert read(path=f"{crm.url}/a", token_env="CRM_TOKEN").rows == [("007", "Plus")]
    assert (crm.logins, storage.logins) == (["Bearer s3cret"] * 2, [None])


def test_a_login_in_the_address_is_sent_and_never_shown(read, serve):
    crm = serve({"/week.csv?key=s3cret": (200, {}, CSV)})
    path = crm.url.replace("//", "//ann:s3cret@") + "/week.csv?key=s3cret"
    assert read(path=path).table.name == f"{crm.url}/week.csv"
    assert crm.logins == ["Basic YW5uOnMzY3JldA=="]


@pytest.mark.parametrize(
    "address", ["u:s3cret@h/a", "h/a?mail=a@b&key=s3cret", "u:s3cret#1@h/a", "u:s3cret/?@h", "u:@s3cret@h"]
)
def test_stored_settings_hold_no_secret_from_an_address(address):
    source = Source(path=f"https://{address}")
    assert "s3cret" not in f"{source!r} {source.model_dump()} {source.public_path}"


def test_pages_are_followed_by_links_in_the_body_or_the_headers(read, serve):
    crm = serve(
        {
            "/c": (200, {}, {"total": 3, "links": {"next": "?page=2"}, "data": [{"id": 1}]}),
            "/c?page=2": (200, {"Link": '</c>; rel="prev", </c?page=3>; rel="next"'}, [{"id": "A", "plan": "Plus"}]),
            "/c?page=3": (200, {}, {"next": None, "data": [{"id": 3}]}),
        }
    )
    found = read(path=f"{crm.url}/c")
    assert (found.rows, found.lines) == ([("1", None), ("A", "Plus"), ("3", None)], [1, 2, 3])


def test_a_next_page_on_another_origin_is_not_asked_for(read, serve):
    other = serve({})
    crm = serve({"/c": (200, {}, {"next": f"{other.url}/c", "data": [{"id": 1}]})})
    with pytest.raises(InputError, match="another server"):
        read(path=f"{crm.url}/c", token_env="CRM_TOKEN")
    assert other.logins == []


@pytest.mark.parametrize(
    ("reply", "kind", "cause"),
    [
        ((200, {}, {"next_cursor": "x1", "data": [{"id": 1}]}), InputError, "only a page"),
        ((200, {"X-Total-Count": 2}, CSV), InputError, "1 rows of 2"),
        ((200, {"X-Next-Page": 2}, CSV), InputError, "only a page"),
        ((200, {"X-Scroll": "a1"}, CSV), InputError, "'x-scroll' may be a cursor"),
        ((200, {}, {"bookmark": 17, "data": [{"id": 1}]}), InputError, "'bookmark' may be a cursor"),
        ((200, {}, {"count": 1, "resume": {"at": ["x"]}, "data": [{"id": 1}]}), InputError, "may be a cursor"),
        ((200, {}, {"total": 1, "seq": "MTU4MDc1Mzc5OC4w", "data": [{"id": 1}]}), InputError, "may be a cursor"),
        ((200, {}, {"offset": "itr1/rec2", "records": [{"id": 1}]}), InputError, "'offset' may be a cursor"),
        ((200, {}, {"limit": 1, "data": [{"id": 1}]}), InputError, "1 rows fill one"),
        ((429, {"Retry-After": 86400}, b""), NotReadyError, "429"),
        ((200, {}, {"next": "/c?key=s3cret", "data": [{"id": 1}]}), InputError, "do not come to an end"),
        ((302, {"Location": "/c?key=s3cret"}, b""), InputError, "too many times"),
        ((302, {"Location": "file:///absent.csv"}, b""), InputError, "not followed"),
        ((206, {}, CSV), InputError, "206"),
        ((401, {}, b""), InputError, "token"),
        ((503, {}, b""), NotReadyError, "503"),
        ((200, {"Content-Length": 99}, CSV), NotReadyError, "cut off"),
    ],
)
def test_a_reply_that_is_not_the_whole_table_is_refused_without_showing_secrets(read, serve, reply, kind, cause):
    with pytest.raises(kind, match=cause) as raised:
        read(path=serve({"/c?key=s3cret": reply}).url + "/c?key=s3cret", token_env="CRM_TOKEN")
    assert "s3cret" not in str(raised.value)


def test_a_silent_server_times_out(read, serve):
    with pytest.raises(NotReadyError, match="timed out"):
        read(path=serve({}).url + "/silent", settings={"timeout_seconds": 0.1})


def test_an_unset_token_is_named(read, serve):
    with pytest.raises(SettingsError, match="ABSENT_TOKEN"):
        read(path=serve({}).url, token_env="ABSENT_TOKEN")


def test_certificates_are_verified(read, serve, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    url = serve({"/c": (200, {}, CSV)}, tls).url + "/c"
    with pytest.raises(InputError, match="not trusted"):
        read(path=url)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    assert read(path=url).rows == [("007", "Plus")]


def test_a_certificate_that_newer_pythons_refuse_is_not_blamed_on_the_authority(read, serve, monkeypatch):
    add_extension = x509.CertificateBuilder.add_extension

    def without_key_usage(builder, extension, critical):
        return builder if isinstance(extension, x509.KeyUsage) else add_extension(builder, extension, critical)

    monkeypatch.setattr(x509.CertificateBuilder, "add_extension", without_key_usage)
    authority, tls, strict = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.configure_trust(strict)
    monkeypatch.setattr(ssl, "create_default_context", lambda: strict)
    with pytest.raises(InputError, match=r"key usage.*RFC 5280"):
        read(path=serve({}, tls).url)


def test_a_token_in_a_header_of_its_own_stays_on_its_origin_too(read, serve):
    storage = serve({"/signed": (200, {}, CSV)})
    crm = serve({"/a": (302, {"Location": f"{storage.url}/signed"}, b"")})
    assert read(path=f"{crm.url}/a", token_env="CRM_TOKEN", token_as="X-Api-Key").rows == [("007", "Plus")]
    assert [server.asked[0][1]["X-Api-Key"] for server in (crm, storage)] == ["s3cret", None]


def test_a_page_that_fails_is_asked_for_again_after_the_wait_that_the_server_names(read, serve, monkeypatch):
    waits = []
    monkeypatch.setattr(tenacity.nap.time, "sleep", waits.append)
    faults = [(429, {"Retry-After": 30}, b""), (502, {}, b""), (200, {"Content-Length": 99}, b"[")]
    faults.append((503, {"Retry-After": "Mon, 04 Jan 2021 06:00:00 GMT"}, b""))
    crm = serve(
        {"/1": (200, {}, {"next": "/2", "data": [{"id": 1}]}), "/2": [*faults, (200, {}, {"data": [{"id": 2}]})]}
    )
    assert read(path=f"{crm.url}/1").rows == [("1",), ("2",)]
    assert (waits, [path for path, _ in crm.asked]) == ([30, 2, 4, 8], ["/1", *["/2"] * 5])
