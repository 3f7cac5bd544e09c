from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.errors import SettingsError
from config.loading import load_settings, setting_keys
from config.starter import toml_value

LEAST = 'data.snapshots = "a.csv"\ncolumns.churned = "left"\n'
SCALARS = st.booleans() | st.integers() | st.floats() | st.text(max_size=12)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=2)
)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("settings") / "callsheet.toml"


@settings(max_examples=100)
@given(st.sampled_from(sorted(setting_keys())), VALUES)
def test_any_value_for_any_key_gives_settings_or_a_message_that_names_the_file(file, key, value):
    lines = [line for line in LEAST.splitlines() if not line.startswith(key) and not key.startswith(line.split()[0])]
    file.write_text("\n".join([*lines, f"{key} = {toml_value(value)}"]), encoding="utf-8", newline="")
    with suppress(SettingsError):
        assert load_settings(file).model_dump_json()
        return
    with pytest.raises(SettingsError, match=r"callsheet\.toml"):
        load_settings(file)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('history =\u00a0"a.csv"', "no-break space"),
        ("history = “a.csv”", "curly quotes"),
        ('history = "C:\\Users\\ann\\a.csv"', "backslash"),
        ("timeout_seconds = 1,5", "decimal point"),
        ("history = a.csv", "double quotes"),
        ("snapshots = 1", "only once"),
    ],
)
def test_a_slip_in_typing_is_named(line, cause, tmp_path):
    (tmp_path / "callsheet.toml").write_text(f'[data]\nsnapshots = "a.csv"\n{line}\n', encoding="utf-8")
    with pytest.raises(SettingsError, match=f"line 3.*{cause}"):
        load_settings(tmp_path / "callsheet.toml")


def test_an_offer_without_an_incentive_has_the_common_one(tmp_path):
    text = '[data]\nsnapshots = "a.csv"\n[costs]\nincentive = 5\n[offers.a]\n[offers.b]\nincentive = 0'
    (tmp_path / "callsheet.toml").write_text(text)
    assert [offer.incentive for offer in load_settings(tmp_path / "callsheet.toml").offers.values()] == [5, 0]


def test_a_file_saved_by_notepad_loads(file):
    file.write_bytes(LEAST.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_settings(file).columns.churned == "left"


def test_a_password_in_the_file_is_refused_and_not_repeated(file):
    file.write_text(f'{LEAST}[email]\nhost = "localhost"\nsender = "a@example.com"\npassword = "hunter2"')
    with pytest.raises(SettingsError, match="CALLSHEET_SMTP_PASSWORD") as refusal:
        load_settings(file)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("line", ["costs.save_rate = true", "calling.capacity = true", "costs.lost_customer = true"])
def test_true_is_not_a_number(file, line):
    file.write_text(LEAST + line)
    with pytest.raises(SettingsError, match=line.split()[0]):
        load_settings(file)


@pytest.mark.parametrize("line", ["{} = 1", "[{}]", "x = {{ {} = 1 }}"])
@pytest.mark.parametrize("part", ["a", ' "a b" ', "'a'"])
def test_a_key_of_thousands_of_parts_is_refused_before_it_is_parsed(deadline, tmp_path, line, part):
    (tmp_path / "callsheet.toml").write_text(LEAST + line.format(".".join([part] * 20_000)))
    with pytest.raises(SettingsError, match="line 3 has a key of over 50 parts"):
        load_settings(tmp_path / "callsheet.toml")


def test_many_dots_in_a_value_or_a_comment_are_no_key(file):
    formula = " + ".join(["0.5"] * 100)
    file.write_text(f'{LEAST}costs.offer = "{formula}" # {"." * 100}')
    assert load_settings(file).costs.offer == formula


@pytest.mark.parametrize("path", ["a" * 4000, "*/" * 2000, "https://example.com/" + "a" * 4000], ids=lambda p: p[:5])
def test_a_path_of_thousands_of_characters_is_refused(deadline, file, path):
    file.write_text(LEAST.replace("a.csv", path))
    with pytest.raises(SettingsError, match=r"data\.snapshots\.path: has over 1,000 characters"):
        load_settings(file)


def test_a_signed_url_may_be_long(file):
    url = "https://example.com/a.csv?signature=" + "a" * 4000
    file.write_text(LEAST.replace("a.csv", url))
    assert load_settings(file).data.snapshots.path == url
