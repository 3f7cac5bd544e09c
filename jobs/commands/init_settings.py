"""The settings that `callsheet init` writes down, with sources named as the file must name them."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from config.data import Source
from config.related import RelatedSource
from config.settings import Settings
from jobs.commands.init_remarks import ranges_that_cut
from jobs.logs import log
from pipeline.features.history import History

_HARMLESS_PARAMETER = re.compile(r"(format|output|gid|download|raw|limit|page|per_page|page_size|sslmode)=[\w-]{1,20}")


def chosen_settings(settings: Settings, history: History, folder: Path) -> dict[str, object]:
    data, customers = settings.data, _written(settings.data.snapshots, folder)
    chosen = {
        "data.snapshots": customers,
        "data.history": customers,
        "data.cancellations": data.cancellations and _written(data.cancellations, folder),
        "data.related": {name: _written(source, folder) for name, source in data.related.items()},
        "data.decimal": data.decimal,
        "data.date_order": data.date_order,
        **{f"columns.{key}": value for key, value in settings.columns},
        "columns.valid": ranges_that_cut(history),
        **{f"model.{key}": value for key, value in settings.model.model_dump(exclude_unset=True).items()},
    }
    return {key: value for key, value in chosen.items() if value}


def _written(source: Source, folder: Path) -> object:
    place = source.model_dump(exclude_defaults=True) | {"path": _path_from(folder, source)}
    return place if len(place) > 1 or isinstance(source, RelatedSource) else place["path"]


def _path_from(folder: Path, source: Source) -> str:
    """The source as the settings must name it: a file from their folder, a URL without its secrets."""
    path = source.local_path
    if "://" not in path:
        place, home = Path(path).expanduser().absolute(), folder.resolve()
        place = place.parent.resolve() / place.name
        is_near = place.is_relative_to(home) or not Path(path).expanduser().is_absolute()
        return (Path(os.path.relpath(place, home)) if is_near else place).as_posix()
    harmless = "&".join(filter(_HARMLESS_PARAMETER.fullmatch, urlsplit(path).query.split("&")))
    public = f"{source.public_path}?{harmless}".removesuffix("?")
    if public != path:
        log.warning(
            "The address's login or parameters may be secret, so they were not copied to the settings. Add back what "
            "is no secret. A token goes in the variable that `token_env` names, a login in PGUSER and PGPASSWORD."
        )
    return public
