"""The command line: arguments in, one call out. Imports wait until a command needs them."""

import argparse
import gc
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from zslab import __version__
from zslab.experiment.locations import CONF
from zslab.experiment.secrets import redact
from zslab.runtime.errors import UserError

Arguments = argparse.Namespace


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    # argparse stops collecting overrides at the first flag; those after it come back as extras.
    arguments, extras = parser.parse_known_args(argv)
    if extras and ("overrides" not in arguments or any(e.startswith("-") for e in extras)):
        parser.error(redact(f"unrecognized arguments: {' '.join(extras)}"))
    if extras:
        arguments.overrides += extras
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    gc.set_threshold(200_000)  # collections are a fifth of the time that Lightning takes to import
    try:
        arguments.command(arguments)
    except (UserError, OSError) as error:
        print(f"zslab: {redact(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("zslab: stopped. The same command takes up a sweep where it was.", file=sys.stderr)
        return 130
    finally:
        gc.freeze()  # spares a last collection at exit
    return 0


def _run(arguments: Arguments) -> None:
    from zslab.experiment.plan import plan

    planned = plan(arguments.overrides, arguments.multirun, arguments.config_dir)
    if arguments.cfg:
        import yaml

        print(yaml.safe_dump(planned.jobs[0].resolved, sort_keys=False), end="")
        return
    from zslab.experiment.command import run

    run(planned)


def _ui(arguments: Arguments) -> None:
    from zslab.experiment.dashboard import serve

    serve(arguments.port, arguments.uri)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("zslab", description="Zero-shot and open-set classification.")
    parser.add_argument("--version", action="version", version=f"zslab {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, action: Callable[[Arguments], None], summary: str, epilog: str | None = None
    ) -> Callable[..., argparse.Action]:
        layout = argparse.RawDescriptionHelpFormatter
        sub = commands.add_parser(
            name, help=summary, description=summary, epilog=epilog, formatter_class=layout
        )
        sub.set_defaults(command=action)
        return sub.add_argument

    add = command("run", _run, "run one job, or with -m a sweep", _config_groups())
    add("overrides", nargs="*", metavar="KEY=VALUE", help="such as model=bzsl model.kappa1=1,10")
    add("-m", "--multirun", action="store_true", help="validate each job, then test the best")
    add("--config-dir", "-cd", type=Path, metavar="DIR", help="a folder of your own configs")
    add("--cfg", "-c", choices=["job"], help="print the first job's config, and run nothing")

    add = command("ui", _ui, "review runs in MLflow's dashboard")
    add("-p", "--port", type=int, default=5000, help="on 127.0.0.1 (default: 5000)")
    add("--uri", help="a database other than multirun_outputs/mlflow.db")
    return parser


def _config_groups() -> str:
    groups = sorted(path for path in CONF.iterdir() if path.is_dir() and path.name != "table")
    options = {group.name: sorted(file.stem for file in group.glob("*.yaml")) for group in groups}
    return "config groups:\n" + "\n".join(f"  {k}: {', '.join(v)}" for k, v in options.items())
