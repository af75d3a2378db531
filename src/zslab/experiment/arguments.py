"""The words of `zslab run`, which the command line and `zslab.run` both take."""

import argparse
from pathlib import Path


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("overrides", nargs="*", metavar="KEY=VALUE", help="such as model=bzsl model.kappa1=1,10")
    add("-m", "--multirun", action="store_true", help="validate each job, then test the best")
    add("--config-dir", "-cd", type=Path, metavar="DIR", help="a folder of your own configs")
