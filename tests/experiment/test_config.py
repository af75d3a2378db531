import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import SMALL_DATA, mlflow_runs, read_tsv, write, write_library
from zslab.experiment.config.plan import plan
from zslab.runtime.locations import CONF

OPTIONS = [
    f"{f.parent.name}={f.stem}" for f in sorted(CONF.glob("*/*.yaml")) if f.parent.name != "table"
]


@pytest.mark.parametrize("option", OPTIONS)
def test_every_config_composes(option):
    group, name = option.split("=")
    needs_path = option in ("dataset=barcodes", "dataset=features", "dataset=images")
    planned = plan([option, *[f"dataset.path={write('file', 'x')}"] * needs_path])
    jobs = planned.jobs
    assert (len(jobs) > 1 or planned.search is not None) == (group == "sweep")
    assert jobs[0].choices.get(group, name) == name


def test_the_ready_sweeps_are_the_paper_s():
    points = {
        (j.config.model.kappa0, j.config.model.kappa1, j.config.model.m, j.config.model.s)
        for j in plan(["sweep=paper_grid"]).jobs
    }
    assert points == {
        (a, b, m, s)
        for a in (0.1, 1)
        for b in (1, 10)
        for m in ("2d", "5d", "25d", "100d")
        for s in (0.5, 1, 5)
    }
    assert len({job.config.embedder for job in plan(["sweep=cnn_tuning"]).jobs}) == 32
    assert len(plan(["sweep=paper_grid", "model.m=5d"]).jobs) == 12


def test_jobs_that_share_a_composition_are_as_if_composed_alone():
    sweep = plan(
        ["model=vcl,wdvsc", "model.steps=5,6", "seed=0,1", "name=run${seed}"], multirun=True
    )
    assert [job.config for job in sweep.jobs] == [
        plan(job.overrides).jobs[0].config for job in sweep.jobs
    ]


def test_dataset_beside_an_experiment_changes_only_its_data():
    job = plan(["experiment=osbc_dna", "dataset=barcodes", f"dataset.path={write('l', 'x')}"]).jobs[
        0
    ]
    assert (job.choices["embedder"], job.config.embedder.distinct, job.config.model.shrinkage) == (
        "paper_dna",
        False,
        0,
    )


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model.kapa0=1", "model.kapa0 is not a setting. Allowed: kappa0, kappa1"),
        ("+model.typo=1", "model.typo is not a setting"),
        ("+trainer.epochs=1", "trainer.epochs is not a setting. Allowed: accelerator"),
        ("modle=bzsl", "Allowed: dataset"),
        ("model=bzls", "Allowed: ale, bmvsc, bzsl"),
        ("-m model.kappa0=1,0", "model.kappa0=0: must be greater than 0"),
        ("-m model.m=5d,1d", "must exceed d + 1"),
        ("-m model.m=5d,33 embedder=features", "m=33 must exceed d + 1 = 33"),
        ("model.s=1,2", "use `zslab run -m`"),
        ("model.κ0=1", "ASCII"),
        ("embedder=resnet", "no images view"),
        ("model=vcl protocol=open_set", "protocol=conventional"),
        ("model._target_=os.system", "must be a Source"),
        ("model=null", "must be a string"),
        ("tracking=foo", "tracking=foo"),
        ("model=hybrid model.m=10", "must exceed"),
        ("tracking.uri=folder", "must be a URI"),
        ("-m tracking.uri=sqlite:///a.db,sqlite:///b.db", "one tracking.uri"),
        ("-m sweep=paper_grid,wide_grid", "one sweep= at a time"),
        ("-m hydra.sweep.subdir=/elsewhere", "relative path"),
        ("~tracking", "tracking is needed"),
    ],
)
def test_a_mistake_is_refused_before_any_job_starts(zslab, overrides, message):
    error = zslab.fails("run", *overrides.split(), *SMALL_DATA)
    assert message in error
    assert len(error.splitlines()) == 1
    assert mlflow_runs() == []


def test_an_optional_group_can_be_swept_against_nothing():
    jobs = plan(["side=null,sites", "experiment=null"], multirun=True).jobs
    assert [job.config.side is None for job in jobs] == [True, False]


def test_a_user_s_experiment_is_composed_as_hydra_would(zslab):
    lines = ["# @package _global_", "defaults:", "  - override /side: sites"]
    lines += ["name: ${hydra:runtime.choices.model} in ${hydra:runtime.output_dir}"]
    file = write("mine/experiment/mine.yaml", "\n".join(lines))
    planned = plan(["experiment=mine", "side=sites,null"], True, Path("mine"))
    assert [job.config.side is None for job in planned.jobs] == [False, True]
    assert planned.jobs[1].config.name == f"bzsl in {planned.folder / '1'}"
    write(file, "name: [open")
    assert 'mine.yaml", line 1' in zslab.fails("run", "--config-dir", "mine", "experiment=mine")


def test_text_that_looks_like_a_number_stays_as_typed():
    config = plan(["name=007", "tracking.experiment=1.10", "cache.dir=2024_06"]).jobs[0].config
    assert (config.name, config.tracking.experiment) == ("007", "1.10")
    assert config.cache.dir == Path("2024_06")


def test_a_missing_path_is_named(zslab):
    assert "dataset.path is needed" in zslab.fails("run", "dataset=barcodes")
    assert "nope.tsv: there is no such file" in zslab.fails(
        "run", "dataset=barcodes", "dataset.path=nope.tsv"
    )


def test_a_path_needs_no_quoting(zslab, small):
    path = write_library(small, "Données (1)/l'été.tsv")
    assert "on l'été" in zslab("run", "dataset=barcodes", "-m", f"dataset.path={path}")


def test_a_user_s_config_wins_over_a_built_in_of_its_name():
    write("mine/model/bzsl.yaml", "_target_: zslab.models.bayesian.model.Bayesian\ns: 7")
    assert plan([], config_dir=Path("mine")).jobs[0].config.model.s == 7


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["--help"], "numpy hydra"),
        (["run", "model=wdvsc", "embedder=cnn", "model.typo=1"], "torch mlflow sklearn"),
    ],
)
def test_help_and_mistakes_load_nothing_heavy(arguments, absent):
    command = [sys.executable, "-X", "importtime", "-m", "zslab", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "zslab.cli" in loaded
    assert not loaded & set(absent.split())


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("-m hydra/sweeper=optuna", "hydra/sweeper=optuna is not supported"),
        ("hydra.job.chdir=true", "hydra.job.chdir is not supported"),
        ("+hydra.callbacks.mine._target_=mine.Callback", "hydra.callbacks is not supported"),
        ("+hydra.job.env_set.A=1", "hydra.job.env_set is not supported"),
        ("+hydra.job_logging.root.level=INFO", "hydra.job_logging.root.level would have no"),
        ("-m hydra.run.dir=out", "set by hydra.sweep.dir"),
        ("sweep=paper_grid hydra.run.dir=out", "set by hydra.sweep.dir"),
        ("hydra.sweep.dir=out", "set by hydra.run.dir"),
        ("hydra/launcher=joblib", "Add -m"),
        ("-m +hydra.launcher.n_jobs=2", "needs a launcher"),
        ("-m hydra.sweep.subdir=winners/0", "must not be winners/"),
        ("model=vcl model.beta=0.1", "model.beta would have no effect"),
        ("trainer.threads=2", "trainer.threads would have no effect"),
        ("model=ridge trainer.accelerator=auto", "trainer.accelerator would have no effect"),
        ("model=hybrid trainer.devices=[1]", "trainer.devices would have no effect"),
        ("model=vcl model={beta:0.1}", "model.beta would have no effect"),
        ("-m model=top_hit embedder=sites,kmer", "top_hit uses no embedder"),
        ("model=ridge model.seen_penalty=1", "it needs protocol=generalized"),
        ("model=ridge debug=fast_dev_run", "ridge runs no Trainer"),
        ("tracking.uri=folder", "must be a URI"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused_and_nothing_is_left(zslab, overrides, message):
    before = set(Path().rglob("*"))
    assert message in zslab.fails("run", *overrides.split(), *SMALL_DATA)
    assert set(Path().rglob("*")) == before


def test_a_job_is_not_repeated_for_a_setting_that_only_others_use(zslab):
    swept = ("model=bzsl,top_hit", "embedder=sites,kmer", "hydra.sweep.dir=out")
    zslab("run", "-m", *SMALL_DATA, *swept)
    assert sorted((row["method"], row["embedder"]) for row in read_tsv("out/ranking.tsv")) == [
        ("bzsl", "kmer"),
        ("bzsl", "sites"),
        ("top_hit", "n/a"),
    ]


def test_a_job_s_folder_may_be_named_by_its_number():
    jobs = plan(["seed=3,4", "hydra.sweep.subdir=job${hydra.job.num}_${seed}"], multirun=True).jobs
    assert [job.folder.name for job in jobs] == ["job0_3", "job1_4"]


def test_an_interpolation_follows_each_job_s_own_value():
    jobs = plan(["model.kappa0=2,3", "model.kappa1=${model.kappa0}"], multirun=True).jobs
    assert [job.config.model.kappa1 for job in jobs] == [2, 3]


def test_dicts_can_be_swept():
    jobs = plan(["model=ridge", "model={strength:1},{strength:2}"], multirun=True).jobs
    assert [job.config.model.strength for job in jobs] == [1, 2]


def test_a_dict_wins_over_a_ready_sweep():
    jobs = plan(["sweep=paper_grid", "model={s:3,m:7d}"]).jobs
    assert [(job.config.model.s, job.config.model.m) for job in jobs] == [(3, "7d")] * 4


@pytest.mark.parametrize("names", [("é.npz", "base.npz"), ("a (1).npz", "b.npz"), ("1.10", "2")])
def test_paths_are_swept_whatever_their_characters(names):
    paths = [write(name, "x") for name in names]
    jobs = plan(["dataset=features", f"dataset.path={','.join(names)}"], multirun=True).jobs
    assert [job.config.dataset.path for job in jobs] == paths
    assert [job.varied["dataset.path"] for job in jobs] == list(names)


def test_a_comma_in_a_path_is_no_sweep(zslab):
    path = write("birds, 2024.npz", "x")
    assert plan(["dataset=features", f"dataset.path={path}"]).jobs[0].config.dataset.path == path
    assert plan(["hydra.run.dir=a, b/c"]).folder == Path("a, b/c").absolute()
    assert "quote it: \"dataset.path='a,b.npz'\"" in zslab.fails(
        "run", "dataset=features", "dataset.path=a,b.npz"
    )
