"""The workspace on disk: its lock, its scratch space, its weeks and its models."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from config.errors import BusyError, SettingsError
from config.settings import Settings
from jobs.store.files import plain_disk_faults, write_atomically
from jobs.store.week import WeekFolder
from pipeline.core.record import Stored
from pipeline.core.weeks import week_name
from pipeline.models.facts import ModelFacts

if TYPE_CHECKING:
    from pipeline.models.model import Model
    from pipeline.models.predictor import Predictor

_PROMOTION = "promoted.json"


class ModelCard(Stored):
    """The few facts that listing models needs, so that it opens none of them."""

    facts: ModelFacts


class Choice(Stored):
    """The model that `train` or `models --use` chose, or that a week promoted."""

    model: str
    training_settings: str
    ignored: tuple[str, ...] = ()
    shown: tuple[str, ...] = ()
    """The settings at the time. Whether an edit to these two matters depends on the model."""
    after_week: str = ""
    """It overrules the promotions up to this week."""
    displaced: str = ""
    """The promoted challenger whose place it took after an edit to the settings."""


@dataclass(frozen=True)
class StoredModel:
    path: Path

    @property
    def inputs(self) -> Path:
        """Parquet: the clean training rows, without ids."""
        return self.path / "inputs.parquet"

    @property
    def experiment(self) -> Path:
        """Parquet, only where `columns.offer` was set: the rows of the past experiment, as in Trained."""
        return self.path / "experiment.parquet"

    @cached_property
    def facts(self) -> ModelFacts:
        return ModelCard.read(self.path / "facts.json").facts

    @cached_property
    def model(self) -> Model:
        from jobs.store.migrations.model import read_model

        return read_model(self.path)

    @cached_property
    def predictor(self) -> Predictor:
        import polars as pl

        from pipeline.core.columns import FOLD, ROW
        from pipeline.models.predictor import Predictor

        return Predictor(self.model, pl.scan_parquet(self.inputs, glob=False).select(ROW, FOLD).collect())


class Workspace:
    def __init__(self, settings: Settings, *, dry_run: bool = False) -> None:
        self.settings, self.dry_run = settings, dry_run
        self.trial = settings.folder / "dry-run"
        self.runs = settings.folder / "runs"
        self.replaced = settings.folder / "replaced"
        self.models = settings.folder / "models"
        self.new_models = self.trial / "models" if dry_run else self.models
        self.private = settings.folder / ".callsheet"
        self._choice = self.models / "current.json"
        # A stored model never changes, so each is read once.
        self._opened: dict[Path, StoredModel] = {}

    @contextmanager
    def lock(self) -> Iterator[None]:
        """The system frees the lock of a process that dies; the next holder clears what that left behind."""
        from filelock import FileLock, Timeout

        self.private.mkdir(mode=0o700, exist_ok=True)
        lock = FileLock(self.private / "lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise BusyError(f"Another command is at work in {self.settings.folder}. Try again when it ends.") from None
        try:
            for abandoned in self.private.glob("scratch-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            with plain_disk_faults():
                yield
        finally:
            lock.release()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """For the holder of the lock. It is on the workspace's own disk, so one rename can publish from it."""
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.private, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def week(self, day: date) -> WeekFolder:
        return WeekFolder(self.runs / week_name(day))

    def weeks(self) -> list[WeekFolder]:
        """Oldest first."""
        return [WeekFolder(path) for path in sorted(self.runs.glob("[0-9][0-9][0-9][0-9]-W[0-9][0-9]"))]

    def editions(self) -> list[WeekFolder]:
        """The weeks, and those that `--redo` replaced. The stem of each path is its week."""
        return [*self.weeks(), *map(WeekFolder, sorted(self.replaced.glob("[0-9]*-W[0-9][0-9].[0-9]*")))]

    def all_models(self) -> list[StoredModel]:
        folders = (path.parent for path in sorted(self.models.glob("*/model.json")))
        return [self._opened.setdefault(folder, StoredModel(folder)) for folder in folders]

    def model(self, model_id: str) -> StoredModel:
        for stored in self.all_models():
            if stored.path.name == model_id:
                return stored
        raise SettingsError(f"There is no model {model_id} in {self.models}. `callsheet models` lists them.")

    def choice(self, before: str = "9999") -> Choice | None:
        """A promotion counts once its week is published, so a run that dies changes no model."""
        if not self._choice.exists():
            return None
        chosen = Choice.read(self._choice)
        promotions = [
            path for path in self.runs.glob(f"*/{_PROMOTION}") if chosen.after_week < path.parent.name < before
        ]
        return Choice.read(max(promotions)) if promotions else chosen

    def current_model(self) -> StoredModel | None:
        choice = self.choice()
        return self.model(choice.model) if choice else None

    def required_model(self) -> StoredModel:
        if stored := self.current_model():
            return stored
        raise SettingsError(f"There is no model in {self.models} yet. Run `callsheet train` first.")

    def use(self, model_id: str, displaced: str = "") -> None:
        latest = max((week.path.name for week in self.weeks()), default="")
        self._write_choice(self._choice, self.model(model_id).path.name, latest, displaced)

    def promote_with(self, week: WeekFolder, model_id: str) -> None:
        self._write_choice(week.path / _PROMOTION, model_id)

    def was_promoted(self, model_id: str) -> bool:
        return any(Choice.read(path).model == model_id for path in self.runs.glob(f"*/{_PROMOTION}"))

    @property
    def training_settings(self) -> str:
        """A hash of the settings that shape a model; when it changes, the model no longer follows them."""
        columns = self.settings.columns.model_dump(
            exclude={"show", "ignore", "account", "team", "labels"}, exclude_defaults=True
        )
        unordered = {key: sorted(value) if isinstance(value, tuple) else value for key, value in columns.items()}
        shaping = [unordered, self.settings.model.model_dump(exclude_defaults=True)]
        for name, source in sorted(self.settings.data.related.items()):
            shaping.append({name: [source.date, source.matches, sorted(source.ignore)]})
        return hashlib.sha256(json.dumps(shaping, sort_keys=True).encode()).hexdigest()[:16]

    def _write_choice(self, path: Path, model_id: str, after_week: str = "", displaced: str = "") -> None:
        choice = Choice(
            model=model_id,
            training_settings=self.training_settings,
            ignored=self.settings.columns.ignore,
            shown=self.settings.columns.show,
            after_week=after_week,
            displaced=displaced,
        )
        write_atomically(path, choice.as_json())
