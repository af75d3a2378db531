"""The command line: arguments in, one call out. Imports wait until a command needs them."""

import argparse
import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from zslab import __version__
from zslab.experiment.arguments import add_run_arguments
from zslab.runtime.errors import UserError
from zslab.runtime.locations import CONF
from zslab.runtime.secrets import redact

if TYPE_CHECKING:
    from zslab.identify.identifier import Identifier
    from zslab.identify.predictor import Predictor
    from zslab.identify.writing import Summary

Arguments = argparse.Namespace

_STOPS = ("SIGTERM", "SIGHUP", "SIGBREAK")  # Each system has two of these.


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    # argparse stops collecting overrides at the first flag; those after it come back as extras.
    arguments, extras = parser.parse_known_args(argv)
    if extras and ("overrides" not in arguments or any(e.startswith("-") for e in extras)):
        parser.error(redact(f"unrecognized arguments: {' '.join(extras)}"))
    if extras:
        arguments.overrides += extras
    for name in _STOPS:
        if (stop := getattr(signal, name, None)) and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    # torch's idle threads would spin, which stalls commands or workers that share the cores.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    gc.set_threshold(200_000)  # collections are a fifth of the time that Lightning takes to import
    try:
        arguments.command(arguments)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (UserError, OSError) as error:
        print(f"zslab: {redact(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("zslab: stopped.", file=sys.stderr)
        return 130
    finally:
        # Freezing spares a last collection at exit, without which torch's Triton reports leaks.
        if "triton" not in sys.modules:
            gc.freeze()
    return 0


def _run(arguments: Arguments) -> None:
    from zslab.experiment.config.plan import plan

    planned = plan(arguments.overrides, arguments.multirun, arguments.config_dir)
    if arguments.cfg:
        from zslab.experiment.results import config_text

        print(config_text(planned.jobs[0]), end="")
        return
    from zslab.experiment.command import run_plan

    run_plan(planned)


def _ui(arguments: Arguments) -> None:
    from zslab.experiment.tracking.dashboard import serve

    serve(arguments.port, arguments.uri)


def _reproduce(arguments: Arguments) -> None:
    from zslab.report.command import reproduce

    reproduce(
        arguments.overrides,
        arguments.quick,
        arguments.output,
        arguments.config_dir,
        arguments.force,
    )


def _fit(arguments: Arguments) -> None:
    from zslab.identify.fitting import fit
    from zslab.identify.folder import check_target
    from zslab.identify.report import REPORTS

    check_target(arguments.output, REPORTS)
    model = None
    if arguments.from_run:
        from zslab.experiment.from_run import settings_of_run

        model = settings_of_run(arguments.from_run)
    names = ("taxonomy", "marker", "backbone", "novel_share", "seed")
    identifier = fit(arguments.library, model=model, **{n: getattr(arguments, n) for n in names})
    identifier.save(arguments.output)
    print(f"{identifier.report}\nThe model and its full report are in {arguments.output}.")
    if arguments.mlflow is not None:
        from zslab.experiment.tracking.models import log_model
        from zslab.experiment.tracking.store import store_uri

        logged = log_model(identifier, arguments.library.name, arguments.mlflow or None)
        print(f"Logged to {store_uri(arguments.mlflow)} as {logged}")


def _identify(arguments: Arguments) -> None:
    from zslab.identify.identifier import Identifier
    from zslab.identify.loading import load
    from zslab.runtime.files import open_descriptor, output_path

    model = load(arguments.model)
    if isinstance(model, Identifier):
        summary = _identify_by_library(model, arguments)
        counts, remarks = summary.verdicts, summary.remarks
    else:
        counts, remarks = _identify_by_job(model, arguments), []
    others = {
        "The groups are": arguments.groups,
        "The taxa per sample are": arguments.taxa,
        "The report is": arguments.report,
    }
    # The summary must not land in a file that goes to standard output.
    files = [output_path(file) for file in (arguments.output, *others.values()) if file]
    lines = [
        f"{sum(counts.values()):,} answers are in {files[0]}:",
        *(f"  {verdict:<16}{count:>9,}" for verdict, count in counts.items()),
        *remarks,
        *(f"{what} in {output_path(file)}." for what, file in others.items() if file),
    ]
    print(*lines, sep="\n", file=sys.stderr if 1 in map(open_descriptor, files) else sys.stdout)


def _identify_by_library(model: Identifier, arguments: Arguments) -> Summary:
    from zslab.identify.answers import MIN_CONFIDENCE
    from zslab.identify.targets import Targets
    from zslab.identify.writing import write

    if arguments.view:
        raise UserError("--view is for the model of a job. A fitted library reads one view.")
    queries = arguments.queries[0] if len(arguments.queries) == 1 else arguments.queries
    least = MIN_CONFIDENCE if arguments.min_confidence is None else arguments.min_confidence
    targets = Targets.of(
        arguments.output, arguments.format, arguments.groups, arguments.taxa, arguments.report
    )
    return write(model, queries, arguments.counts, targets, arguments.novel_share, least)


def _identify_by_job(model: Predictor, arguments: Arguments) -> dict[str, int]:
    options = ("novel_share", "min_confidence", "groups", "counts", "taxa", "format", "report")
    if given := [name for name in options if getattr(arguments, name) is not None]:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in given)
        raise UserError(f"{flags}: for a model from `zslab fit`, not for the model of a job.")
    queries, *more = arguments.queries
    if more:
        raise UserError("The model of a job reads one file of queries. Give them one at a time.")
    files = dict(view.partition("=")[::2] for view in arguments.view)
    if not (files.keys() < model.views.keys() and all(files.values())):
        views = " and ".join(model.views)
        raise UserError(f"This model reads {views}. --view NAME=FILE gives a second view's file.")
    sources = dict.fromkeys(model.views, queries) | files if files else queries
    return model.identify_to(sources, arguments.output)


def _share(text: str) -> float | str:
    return text if text == "auto" else float(text)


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
    add_run_arguments(commands.choices["run"])
    add("--cfg", "-c", choices=["job"], help="print the first job's config, and run nothing")

    add = command("ui", _ui, "review runs in MLflow's dashboard")
    add("-p", "--port", type=int, default=5000, help="on 127.0.0.1 (default: 5000)")
    add("--uri", help="a database (default: MLFLOW_TRACKING_URI, or multirun_outputs/mlflow.db)")

    add = command("reproduce", _reproduce, "rebuild a paper's table or figure, or list them")
    add("overrides", nargs="*", metavar="NAME [KEY=VALUE]", help="such as dataset=simulated")
    add("--quick", action="store_true", help="one seed and little training, to try it out")
    add("--force", action="store_true", help="run every job again, and use nothing cached")
    add("-o", "--output", type=Path, metavar="DIR", help="default: multirun_outputs/reproduce/NAME")
    add("--config-dir", "-cd", type=Path, metavar="DIR", help="a folder of your own configs")

    novel = "the share of queries that you expect to be new (default: 0.4, or as fitted)"
    add = command("fit", _fit, "fit a model to a reference library")
    add("library", type=Path, help="a file or archive of barcodes, a features .npz, or images")
    add("-o", "--output", type=Path, required=True, metavar="MODEL_DIR", help="where to save it")
    add("--taxonomy", type=Path, metavar="FILE", help="QIIME 2's second file")
    add("--marker", help="which of several markers to keep (default: the commonest)")
    add("--backbone", metavar="NAME", help="read the library's images with this network")
    add("--from-run", type=Path, metavar="DIR", help="take the settings of a finished run or sweep")
    add("--novel-share", type=float, metavar="SHARE", help=novel)
    add("--seed", type=int, default=0, help="seeds the choice of records to tune on")
    add("--mlflow", nargs="?", const="", metavar="URI", help="also log the model to MLflow")

    add = command("identify", _identify, "name specimens with a fitted model")
    add("model", type=Path, metavar="MODEL_DIR", help="from `zslab fit`, or a tested job's folder")
    kinds = "files of reads, or - for standard input; or features or images, as fitted"
    add("queries", type=Path, nargs="+", metavar="QUERIES", help=kinds)
    kinds = "a .tsv, .csv or .xlsx, or - for standard output"
    add("-o", "--output", type=Path, required=True, metavar="ANSWERS.tsv", help=kinds)
    add("--format", choices=["qiime2", "sintax"], help="write the answers as that tool does")
    add("--counts", type=Path, metavar="TABLE", help="reads of each query in each sample")
    add("--taxa", type=Path, metavar="TAXA.tsv", help="also write taxa per sample")
    add("--report", type=Path, metavar="PAGE.html", help="also write a page of the results")
    add("--novel-share", type=_share, metavar="SHARE", help=f"{novel}; auto estimates it")
    add(
        "--min-confidence",
        type=float,
        metavar="P",
        help="the least confidence at which a rank is named (default: 0.5)",
    )
    add("--groups", type=Path, metavar="FILE", help="also group new-species reads into species")
    second = "for a job's model of two views, the file of the one that QUERIES lacks"
    add("--view", action="append", default=[], metavar="NAME=FILE", help=second)
    return parser


def _config_groups() -> str:
    groups = sorted(path for path in CONF.iterdir() if path.is_dir() and path.name != "table")
    options = {group.name: sorted(file.stem for file in group.glob("*.yaml")) for group in groups}
    return "config groups:\n" + "\n".join(f"  {k}: {', '.join(v)}" for k, v in options.items())
