"""`callsheet train`. Its other processes do their imports while this one does its own, or reads the history."""

from datetime import date

from config.settings import Settings
from jobs.learning.workers import preload_training
from jobs.workers.printer import start_printer


def train(settings: Settings, as_of: date) -> None:
    preload_training(settings)
    from jobs.learning import training

    start_printer()
    training.train(settings, as_of)
