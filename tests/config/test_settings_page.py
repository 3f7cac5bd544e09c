import re
import tomllib
from pathlib import Path
from typing import get_args

import pytest

from config.data import Source
from config.settings import Settings

PAGE = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()


@pytest.mark.parametrize("table", Settings.model_fields)
def test_the_page_has_every_key_with_its_default_and_no_other(table):
    annotation = Settings.model_fields[table].annotation
    fields = next(iter(get_args(annotation)), annotation).model_fields | (
        Source.model_fields if table == "data" else {}
    )
    text = PAGE.split(f"## `[{table}]`")[1].split("\n## ")[0]
    documented = dict(re.findall(r"^\| `(\w+)` \| (.*?) \|", text, re.MULTILINE))
    assert documented.keys() == fields.keys()
    for key, default in documented.items():
        if default.startswith("`"):
            assert tomllib.loads(f"value = {default.strip('`')}")["value"] == fields[key].default
        elif default == "required":
            assert fields[key].is_required()
        else:
            assert fields[key].get_default(call_default_factory=True) in (None, "", (), {})


def test_the_pages_example_is_valid():
    example = re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1]
    assert Settings.model_validate(tomllib.loads(example)).calling.capacity == 150
