"""zslab writes only over what it wrote, and a folder shows one command's results."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import (
    RIDGE,
    SMALL_DATA,
    ZSLAB,
    files_in,
    hooked,
    mlflow_runs,
    read_json,
    read_tsv,
    write,
    write_features,
)
from zslab.runtime.folder import Folder

SWEEP = ("run", "-m", *RIDGE, "hydra.sweep.dir=out")


def visible(folder):
    return {path.name for path in Path(folder).glob("[!.]*")}


def test_a_user_s_files_stay_even_if_they_are_named_like_ours(zslab, small):
    Path("job").mkdir()
    data = write_features(small, "job/scores.npz")
    write("job/curves.tsv", "my curves")
    before = files_in("job")
    for _ in range(2):
        zslab.job("model=ridge", "dataset=features", f"dataset.path={data}")
    assert before.items() <= files_in("job").items()


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("scores.npz", "hydra.run.dir=out export_scores=true"),
        ("metrics.json", "hydra.run.dir=out"),
        (".hydra/config.yaml", "hydra.run.dir=out"),
        ("saved_model/notes.txt", "hydra.run.dir=out"),
        ("ranking.tsv", "-m hydra.sweep.dir=out model.strength=1,2"),
        ("sweep.png", "-m hydra.sweep.dir=out model.strength=1,2"),
        ("1/details.json", "-m hydra.sweep.dir=out model.strength=1,2"),
        ("winners/0/predictions.tsv", "-m hydra.sweep.dir=out model.strength=1,2"),
    ],
)
def test_a_file_that_would_be_replaced_is_refused_and_nothing_is_left(zslab, name, command):
    write(f"out/{name}", "mine")
    before = set(Path().rglob("*")), files_in()
    assert name.removesuffix("/notes.txt") in zslab.fails("run", *RIDGE, *command.split())
    assert (set(Path().rglob("*")), files_in()) == before


def test_a_result_that_was_edited_is_the_user_s_but_an_empty_file_is_not(zslab):
    write("job/metrics.json", "")
    zslab.job(*RIDGE)
    edited = write("job/per_class.tsv", Path("job/per_class.tsv").read_text() + "a remark")
    assert "per_class.tsv would be replaced" in zslab.fails("run", *RIDGE, "hydra.run.dir=job")
    assert edited.read_text().endswith("a remark")
    assert Path("job/metrics.json").exists()


def test_a_private_file_stays_private(zslab):
    zslab.job(*RIDGE)
    Path("job/predictions.tsv").chmod(0o600)
    zslab.job(*RIDGE, "model.strength=3")
    assert Path("job/predictions.tsv").stat().st_mode & 0o777 == 0o600


def test_a_folder_that_is_used_again_holds_only_the_last_command_s_results(zslab):
    zslab(*SWEEP, "model.strength=1,2,3", "protocol.seed=0,1")
    write("out/5/notes.txt", "mine")
    zslab(*SWEEP, "model.strength=0.001,5")
    tables = {"metrics.json", "ranking.tsv", "winners.tsv", "sweep.png", "report.html"}
    assert visible("out") == {"0", "1", "5", "winners", *tables}
    assert (visible("out/5"), visible("out/winners")) == ({"notes.txt"}, {"1"})
    zslab("run", *RIDGE, "hydra.run.dir=out")
    assert not visible("out") & {"0", "winners", "ranking.tsv", "winners.tsv", "sweep.png"}


def test_a_sweep_takes_no_other_command_s_job_for_its_own(zslab):
    zslab("run", "-m", *RIDGE, "model.strength=1,2", "hydra.sweep.dir=first")
    shutil.copytree("first/0", "out/0")
    assert "Skipped" not in zslab(*SWEEP, "model.strength=0.001,5")
    assert read_json("out/0/metrics.json") != read_json("first/0/metrics.json")


def test_a_second_command_is_kept_out_of_a_folder_that_is_in_use(zslab):
    zslab.job(*RIDGE)
    with Folder(Path("job")).locked():
        before = files_in("job")
        assert "Another zslab command" in zslab.fails("run", *RIDGE, "hydra.run.dir=job")
        assert files_in("job") == before


def test_a_run_clears_neither_a_saved_model_nor_a_table_s_pages(zslab):
    zslab.job(*RIDGE)
    assert "holds a saved model" in zslab.fails("run", *RIDGE, "hydra.run.dir=job/saved_model")
    zslab("reproduce", "insect_figure1", "dataset=simulated", *SMALL_DATA, "-o", "job")
    zslab.job(*RIDGE)
    assert {"insect_figure1.html", "saved_model"} <= visible("job")


def test_what_a_killed_command_half_wrote_is_removed_by_the_next(zslab):
    script = (
        "import os, pathlib; from zslab.runtime.files import atomic\n"
        "with atomic(pathlib.Path('job/metrics.json')) as s: s.write_text('{'); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", script], check=False)
    assert len(list(Path("job").glob("*.partial"))) == 1
    mine = write("job/download.partial", "mine")
    zslab.job(*RIDGE)
    assert list(Path().rglob("*.partial")) == [mine]


def test_answers_replace_only_earlier_answers(zslab, small):
    zslab.job(*RIDGE)
    queries = write_features(small)
    for target in (queries, Path("job/saved_model/model.json"), Path("job/predictions.tsv")):
        before = target.read_bytes()
        assert "Choose another name" in zslab.fails("identify", "job", queries, "-o", target)
        assert target.read_bytes() == before
    write("answers.tsv", "id\tpredicted\n").chmod(0o600)
    zslab("identify", "job", queries, "-o", "answers.tsv")
    assert len(read_tsv("answers.tsv")) == len(small)
    assert Path("answers.tsv").stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_answers_go_to_standard_output_however_it_is_redirected(zslab, small):
    zslab.job(*RIDGE)
    zslab("identify", "job", write_features(small), "-o", "answers.tsv")
    answers = Path("answers.tsv").read_text()
    write("appended", "earlier\n")
    command = '"$@" identify job features.npz -o /dev/stdout'
    script = f"{command} >> appended; {command} > replaced; {command} | cat > piped"
    done = subprocess.run(["sh", "-c", script, "sh", *ZSLAB], capture_output=True, text=True)
    assert done.stderr.count("answers are in /dev/stdout") == 3
    assert Path("appended").read_text() == "earlier\n" + answers
    assert Path("replaced").read_text() == Path("piped").read_text() == answers


def test_a_sweep_that_is_resumed_after_its_best_job_failed_has_one_winner(zslab, monkeypatch):
    broken = {5}

    def fail(model, context):
        if model.strength in broken:
            raise MemoryError("too large")

    hooked(monkeypatch, fail)
    assert "job 1 (strength=5): MemoryError" in zslab.fails(*SWEEP, "model.strength=0.001,5")
    assert visible("out/winners") == {"0"}
    broken.clear()
    assert zslab(*SWEEP, "model.strength=0.001,5").count("Skipped") == 1

    [parent], [tested] = mlflow_runs(stage="sweep"), mlflow_runs(stage="test")
    [best] = (run for run in mlflow_runs() if "best" in run.data.tags)
    assert (best.info.run_name, tested.info.run_name) == ("1: strength=5", "winner 1: strength=5")
    assert not any("error" in run.data.tags for run in mlflow_runs())
    expected = read_json("out/winners/1/metrics.json")["test/unseen"]
    assert parent.data.metrics["test/unseen"] == tested.data.metrics["test/unseen"] == expected
    assert visible("out/winners") == {"1"}
    assert not list(Path("out").rglob("error.txt"))


def test_a_sweep_that_gains_a_second_winner_drops_the_first_one_s_figures(zslab, monkeypatch):
    with monkeypatch.context() as broken:
        hooked(broken, lambda model, context: context.folder.parent.name == "1" and 1 / 0)
        zslab.fails(*SWEEP, "protocol.seed=0,1")
    assert "test/unseen" in mlflow_runs(stage="sweep")[0].data.metrics
    zslab(*SWEEP, "protocol.seed=0,1")
    [parent] = mlflow_runs(stage="sweep")
    scores = [run.data.metrics["test/unseen"] for run in mlflow_runs(stage="test")]
    assert parent.data.metrics["test/unseen"] == pytest.approx(sum(scores) / 2)
    assert parent.data.params["protocol.seed"] == "0,1"
    assert not Path("out/metrics.json").exists()
    parents = [run.data.tags.get("mlflow.parentRunId") for run in mlflow_runs()]
    assert parents.count(parent.info.run_id) == 4


def test_models_beside_an_experiment_have_a_winner_each_and_numbers_stay_numbers(zslab):
    write("conf/experiment/mine.yaml", "# @package _global_\nseed: 1")
    models = ("experiment=mine", "model=ridge,bzsl", "protocol=generalized", "embedder=features")
    swept = ("model.seen_penalty=-0.1,-0.2", "hydra.sweep.dir=out")
    zslab("run", "-m", "--config-dir", "conf", *SMALL_DATA, *models, *swept)
    assert [row["method"] for row in read_tsv("out/winners.tsv")] == ["ridge (mine)", "bzsl (mine)"]
    assert {row["model.seen_penalty"] for row in read_tsv("out/ranking.tsv")} == {"-0.1", "-0.2"}
