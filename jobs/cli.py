"""The command line. Each command imports what it needs when it runs, so that the light ones start at once."""

import gc
import os
import sys
from contextlib import nullcontext
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from config.errors import CallsheetError, SettingsError
from jobs import logs
from jobs.workers.tuning import tune_process

if TYPE_CHECKING:
    from config.settings import Settings

app = typer.Typer(
    help="A weekly retention job: customer snapshot in, calling list and report out.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

DEFAULT_CONFIG = Path("callsheet.toml")
Config = Annotated[Path, typer.Option(metavar="PATH", help="The settings file; its folder is the workspace.")]
AsOf = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Default: today.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="For text such as cp1250 or cp1251.")]
Json = Annotated[bool, typer.Option("--json", help="Log JSON lines to standard error.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show progress even with no terminal.")]


def _settings(config: Path) -> Settings:
    from config.loading import load_settings

    return load_settings(config)


def _day(as_of: datetime | None, settings: Settings) -> date:
    if as_of and not 1970 <= as_of.year < 2200:
        raise SettingsError("--as-of must lie between 1970 and 2199.")
    return as_of.date() if as_of else settings.today()


@app.command()
def demo(folder: Annotated[Path, typer.Argument(metavar="DIR")] = Path("demo")) -> None:
    """Build a workspace for a simulated carrier, and run it."""
    from jobs.commands.demo import demo

    demo(folder)


@app.command()
def init(
    file: str,
    folder: Annotated[Path, typer.Option("--dir", metavar="DIR", help="Where to write the settings.")] = Path(),
    id: Annotated[str | None, typer.Option(metavar="COL", help="The customer's id.")] = None,
    churned: Annotated[str | None, typer.Option(metavar="COL", help="The column that says who left.")] = None,
    left: Annotated[list[str] | None, typer.Option(metavar="VALUE", help='Its value that means "left".')] = None,
    bill: Annotated[str | None, typer.Option(metavar="COL", help="The recurring bill.")] = None,
    started: Annotated[str | None, typer.Option(metavar="COL", help="The day on which a customer began.")] = None,
    ended: Annotated[str | None, typer.Option(metavar="COL", help="The day on which a customer left.")] = None,
    account: Annotated[str | None, typer.Option(metavar="COL", help="The account that lines share.")] = None,
    team: Annotated[str | None, typer.Option(metavar="COL", help="The team that calls each customer.")] = None,
    horizon: Annotated[int | None, typer.Option(metavar="DAYS", help="How far ahead risk looks. Default: 90.")] = None,
    churn_rate: Annotated[
        float | None, typer.Option(metavar="SHARE", help="How many really leave in that time.")
    ] = None,
    cancellations: Annotated[str | None, typer.Option(metavar="FILE", help="Who left, and when.")] = None,
    related: Annotated[list[str] | None, typer.Option(metavar="FILE", help="Events, or more columns.")] = None,
    date_order: Annotated[
        Literal["day-first", "month-first"] | None, typer.Option(help="How to read 03/04/2027, if it is in doubt.")
    ] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    query: Annotated[str | None, typer.Option(metavar="SQL", help="The query, where FILE is a database.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark, if it is in doubt.")] = None,
) -> None:
    """Profile an export of customers and write settings that run as they are."""
    from jobs.commands.init import init

    init(
        file,
        folder,
        id=id,
        churned=churned,
        left=left or (),
        bill=bill,
        started=started,
        ended=ended,
        account=account,
        team=team,
        horizon=horizon,
        churn_rate=churn_rate,
        cancellations=cancellations,
        date_order=date_order,
        related=related or (),
        sheet=sheet,
        query=query,
        decimal=decimal,
        encoding=encoding,
    )


@app.command()
def check(config: Config = DEFAULT_CONFIG) -> None:
    """Try the settings, sources and mail login. Nothing is changed or sent."""
    from jobs.commands.check import check

    check(_settings(config))


@app.command()
def train(config: Config = DEFAULT_CONFIG, as_of: AsOf = None, json: Json = False) -> None:
    """Fit and store both models, and write their report."""
    logs.set_up(json, verbose=True)
    settings = _settings(config)
    from jobs.commands.train import train

    train(settings, _day(as_of, settings))


@app.command()
def backtest(
    config: Config = DEFAULT_CONFIG,
    as_of: AsOf = None,
    dates: Annotated[int, typer.Option(min=1, max=12, metavar="N", help="The most past dates to try.")] = 4,
    json: Json = False,
) -> None:
    """Train and score at past dates, and report what then happened. No model or week changes."""
    logs.set_up(json, verbose=True)
    settings = _settings(config)
    from jobs.commands.backtest import backtest

    backtest(settings, _day(as_of, settings), dates)


@app.command()
def run(
    config: Config = DEFAULT_CONFIG,
    as_of: AsOf = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Build into dry-run/; send and record nothing.")] = False,
    redo: Annotated[bool, typer.Option("--redo", help="Rebuild a published week, keeping the earlier one.")] = False,
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to work on.")] = None,
    accept: Annotated[
        list[str] | None, typer.Option(metavar="GATE", help="Go past the gate that stopped a run.")
    ] = None,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """The weekly job. It trains first if there is no model."""
    logs.set_up(json, verbose or dry_run)
    from jobs.workers.starting import prepare_run

    settings = _settings(config)
    prepare_run(settings)
    from jobs.delivery.heartbeat import UndeliveredError, signalling
    from jobs.weekly import Options, run_week
    from pipeline.engine.gates import GATES

    if unknown := set(accept or ()) - set(GATES):
        raise SettingsError(f"--accept takes {', '.join(GATES)}; not {', '.join(sorted(unknown))}.")
    options = Options(_day(as_of, settings), dry_run, redo, cluster, accept or ())
    with nullcontext() if dry_run else signalling(settings, options.as_of):
        outcome = run_week(settings, options)
    if outcome.pending:
        raise UndeliveredError(outcome.week.path.name, outcome.pending)


@app.command()
def score(
    file: str,
    out: Annotated[Path, typer.Option("--out", metavar="OUT", help="A .csv or .parquet file to write.")],
    sheet: Sheet = None,
    encoding: Encoding = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Score any file with the current model."""
    logs.set_up(json=False, verbose=False)
    from jobs.workers.starting import prepare_reading

    settings = _settings(config)
    prepare_reading(settings, Path(file))
    from jobs.commands.score import score

    score(settings, file, out, sheet, encoding)


@app.command()
def explain(customer: Annotated[str, typer.Argument(metavar="ID")], config: Config = DEFAULT_CONFIG) -> None:
    """Show a customer's or an account's risk, reasons, expected bill and past decisions."""
    from jobs.workers.starting import prepare_reading

    settings = _settings(config)
    prepare_reading(settings, settings.folder / settings.data.snapshots.local_path)
    from jobs.commands.explain import explain

    logs.log.info(explain(settings, customer))


@app.command()
def reinstate(
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why; it is kept in the ledger.")],
    customer: Annotated[str | None, typer.Argument(metavar="ID")] = None,
    from_file: Annotated[str | None, typer.Option(metavar="NAME", help="Everybody whom this file withheld.")] = None,
    came_back: Annotated[bool, typer.Option("--came-back", help="End a departure, and not a refusal.")] = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Let a customer who refused, or who left, be listed again."""
    settings = _settings(config)
    from jobs.commands.reinstate import reinstate

    logs.log.info(reinstate(settings, customer, from_file, reason, came_back=came_back))


@app.command()
def erase(customer: Annotated[str, typer.Argument(metavar="ID")], config: Config = DEFAULT_CONFIG) -> None:
    """Erase a customer or an account from the workspace and the output database, and never list them again."""
    settings = _settings(config)
    from jobs.commands.erase import erase

    logs.log.info(erase(settings, customer))


@app.command()
def status(config: Config = DEFAULT_CONFIG) -> None:
    """Show the last runs, the model, alerts, pending deliveries and the next run."""
    from jobs.commands.status import status

    logs.log.info("\n".join(status(_settings(config))))


@app.command()
def models(
    config: Config = DEFAULT_CONFIG,
    use: Annotated[str | None, typer.Option(metavar="ID", help="Switch, or roll back, to this model.")] = None,
) -> None:
    """List the models, or choose one."""
    from jobs.commands.status import models

    logs.log.info("\n".join(models(_settings(config), use)))


@app.command()
def schedule(config: Config = DEFAULT_CONFIG, json: Json = False, verbose: Verbose = False) -> None:
    """Stay up and run the job on its schedule."""
    logs.set_up(json, verbose)
    from jobs.commands.schedule import serve

    serve(config)


@app.command()
def simulate(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    scenario: Annotated[str, typer.Option(help="Such as stable, shift, worn-out-offer or mixed-response.")] = "stable",
    customers: Annotated[int, typer.Option(min=500, max=10_000_000)] = 20_000,
    weeks: Annotated[int, typer.Option(min=1, max=520)] = 30,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Rehearse many weeks against known truth."""
    from jobs.commands.simulate import simulate

    simulate(folder, scenario=scenario, customers=customers, weeks=weeks, seed=seed)


def main() -> None:
    # The workspace holds customer data: its owner may change it, the group may read it, and nobody else.
    os.umask(os.umask(0) | 0o027)
    tune_process()
    logs.set_up(json=False, verbose=True)
    try:
        app()
    except CallsheetError as fault:
        logs.log.error("%s", fault)
        sys.exit(fault.exit_status)
    except OSError as fault:
        logs.log.error("%s", fault)
        sys.exit(1)
    finally:
        # Spares the interpreter a last search for garbage as it exits.
        gc.freeze()
