"""Searches. A trial's own job, run as a grid of one, is the truth for its score."""

from pathlib import Path
from statistics import fmean

import pytest
import yaml

from tests.support import RIDGE, SMALL_DATA, hooked, mlflow_runs, read_json, read_tsv, write
from zslab.experiment.config.plan import plan
from zslab.models.bayesian import model as bayesian
from zslab.runtime.errors import UserError

STRENGTH = "model.strength=tag(log,interval(0.001,1000))"
SEARCH = ("run", "-m", *RIDGE, STRENGTH, "save_model=false")


def trials(folder):
    """Each job's model settings and metrics, in order."""
    jobs = sorted(Path(folder).glob("[0-9]*"), key=lambda job: int(job.name))
    configs = (yaml.safe_load((job / ".hydra/config.yaml").read_text()) for job in jobs)
    return [
        config["model"] | read_json(job / "metrics.json")
        for job, config in zip(jobs, configs, strict=True)
    ]


def test_bzsl_s_trials_share_fits_and_one_winner_is_tested(zslab, monkeypatch):
    fits, summarise = [], bayesian.summarise
    monkeypatch.setattr(bayesian, "summarise", lambda *a: fits.append(a[-1]) or summarise(*a))
    size = ("search.trials=9", "search.batch=4", "cache.dir=null")
    zslab("run", "sweep=search", *SMALL_DATA, *size, "model.kappa0=0.5", "hydra.sweep.dir=out")
    done = trials("out")
    best = max(done, key=lambda trial: trial["val/harmonic"])
    assert fits == [*(done[number]["shrinkage"] for number in (0, 4, 8)), best["shrinkage"]]
    assert len({trial["s"] for trial in done}) == 9
    assert all(2 <= float(t["m"].removesuffix("d")) <= 500 and t["kappa0"] == 0.5 for t in done)
    assert not any(key.startswith("test/") for trial in done for key in trial)

    [parent], children, [tested] = (mlflow_runs(stage=stage) for stage in ("sweep", "val", "test"))
    assert [run.data.tags["mlflow.parentRunId"] for run in children] == [parent.info.run_id] * 9
    assert float(tested.data.params["model.s"]) == best["s"]

    setting = [f"model.{key}={done[2][key]}" for key in ("kappa0", "kappa1", "m", "s", "shrinkage")]
    zslab("run", "-m", *SMALL_DATA, *setting, "hydra.sweep.dir=alone")
    assert trials("alone") == [done[2]]


def test_a_search_is_seeded_and_resumes_as_if_nothing_had_failed(zslab, monkeypatch):
    command = (*SEARCH, "search.trials=13", "search.parallel=11")
    zslab(*command, "hydra.sweep.dir=whole")
    whole = trials("whole")
    zslab(*SEARCH, "search.trials=1", "search.seed=1", "hydra.sweep.dir=other")
    assert trials("other")[0]["strength"] != whole[0]["strength"]

    broken = [max(whole[:11], key=lambda trial: trial["val/unseen"])["strength"]]
    hooked(monkeypatch, lambda model, _: model.strength in broken and 1 / 0)
    command += ("tracking.experiment=resumed", "hydra.sweep.dir=resumed")
    assert "ZeroDivisionError" in zslab.fails(*command)
    misled = yaml.safe_load(Path("resumed/11/.hydra/config.yaml").read_text())["model"]
    assert misled["strength"] != whole[11]["strength"]

    broken.clear()
    assert zslab(*command).count("Skipped") == 10
    assert trials("resumed") == whole
    assert read_json("resumed/metrics.json") == read_json("whole/metrics.json")
    runs = [run for run in mlflow_runs(stage="val") if "resumed" in run.data.tags["folder"]]
    logged = sorted(float(run.data.params["model.strength"]) for run in runs)
    assert logged == sorted(trial["strength"] for trial in whole)


def test_the_first_trial_has_the_defaults_that_its_intervals_hold(zslab):
    default = plan([]).jobs[0].resolved["model"]
    words = ("sweep=search", "model.s=interval(7,9)", "search.trials=1", "hydra.sweep.dir=out")
    zslab("run", *words, *SMALL_DATA, "embedder=features")
    [first] = trials("out")
    assert all(first[key] == default[key] for key in ("kappa0", "kappa1", "m", "shrinkage"))
    assert 7 <= first["s"] <= 9


def test_trials_that_cannot_share_a_fit_each_have_their_own_shrinkage(zslab):
    command = ("run", "sweep=search", *SMALL_DATA, "embedder=features", "protocol=conventional")
    assert "no trials share a fit" in zslab.fails(*command, "search.batch=2")
    zslab(*command, "search.trials=3", "hydra.sweep.dir=out")
    assert len({trial["shrinkage"] for trial in trials("out")}) == 3


def test_a_launcher_gives_the_same_trials(zslab):
    zslab(*SEARCH, "search.trials=3", "hydra.sweep.dir=plain")
    joblib = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=1")
    zslab(*SEARCH, "search.trials=3", "hydra.sweep.dir=joblib", *joblib)
    assert trials("joblib") == trials("plain")


def test_each_split_has_a_search_and_seeds_are_replicates(zslab):
    lists = ("protocol.seed=0,1", "seed=0,1", "embedder.unit=true,false")
    zslab(*SEARCH, *lists, "search.trials=2", "hydra.sweep.dir=out")
    done, ranking = trials("out"), read_tsv("out/ranking.tsv")
    assert (len(done), len(ranking), len(read_tsv("out/winners.tsv"))) == (8, 4, 2)
    for row in ranking:
        seeds = done[int(row["job"]) :][:2]
        assert {seed["strength"] for seed in seeds} == {float(row["model.strength"])}
        assert float(row["val/unseen"]) == pytest.approx(fmean(s["val/unseen"] for s in seeds))


def test_jobs_that_do_not_use_the_searched_setting_run_once(zslab):
    words = ("protocol=conventional,generalized", "model.seen_penalty=interval(0,1)")
    zslab("run", "-m", *RIDGE, *words, "search.trials=2", "save_model=false", "hydra.sweep.dir=out")
    penalties = [row["model.seen_penalty"] for row in read_tsv("out/ranking.tsv")]
    assert penalties[0] == "n/a" and len({*penalties}) == len(trials("out")) == 3


def test_a_repeated_trial_is_not_run_again(zslab):
    command = ("run", "-m", *RIDGE, "model.strength=int(interval(1,2))", "search.trials=12")
    assert "is near the" in zslab(*command, "hydra.sweep.dir=out")
    assert sorted(trial["strength"] for trial in trials("out")) == [1, 2]


def test_a_user_s_file_in_a_trial_s_folder_stops_the_search_at_once(zslab):
    write("out/7/metrics.json", "mine")
    assert "would be replaced" in zslab.fails(*SEARCH, "hydra.sweep.dir=out")
    assert not Path("out/0").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("search.trials=5 model.s=1,2", "nothing is searched"),
        ("sweep=search search.trials=0", "search.trials=0"),
        ("sweep=search search.trials=5,9", "cannot be swept"),
        ("sweep=search search.trails=5", "not a setting"),
        ("sweep=search hydra.sweep.subdir=${model.s}", "needs ${hydra.job.num}"),
        ("model.shrinkage=interval(0,1) search.batch=3", "no trials share a fit"),
        ("model.s=interval(3,1)", "the lower first"),
        ("model.s=tag(log,interval(0,1))", "above 0"),
        ("model.s=tag(lg,interval(1,2))", "tag lg"),
        ("model.s=tag(log,range(1,3))", "only an interval"),
        ("protocol.seed=int(interval(0,9))", "cannot be searched"),
    ],
)
def test_what_a_search_would_ignore_is_refused(words, message):
    with pytest.raises(UserError) as refusal:
        plan(words.split(), multirun=True)
    assert message in str(refusal.value)


def test_an_impossible_end_is_refused_before_any_trial(zslab):
    assert "model.s=0" in zslab.fails("run", "-m", *SMALL_DATA, "model.s=interval(0,2)")
    assert not mlflow_runs()
