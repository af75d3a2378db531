# A later group may choose an earlier one's default: a dataset picks its protocol and embedder.
defaults:
  - protocol: auto
  - embedder: sites
  - side: null
  - model: bzsl
  - dataset: simulated
  - trainer: default
  - callbacks: null
  - _self_
  - experiment: null
  - debug: null
  - sweep: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0 # of training; the split has protocol.seed
name: null # of the MLflow run; null describes the job
unrelated: null # features of no class (.npy or .npz), mixed into the queries while fitting
export_scores: false # write scores.npz, queries × candidates, for a tested job
save_model: true # save a tested job's embedder and model, for `zslab identify` and `zslab.load`

search: # of a sweep with an interval(…)
  trials: 80 # for each dataset, method and split
  seed: 0 # of Optuna's sampler
  parallel: 1 # fits that are asked for at a time, which a launcher runs side by side
  batch: 16 # trials that share one fit, where the model can

tracking:
  uri: null # null is MLFLOW_TRACKING_URI, or else multirun_outputs/mlflow.db
  experiment: null # null is MLFLOW_EXPERIMENT_NAME or _ID, or else the dataset's name

cache:
  dir: multirun_outputs/cache # null keeps nothing
  max_gb: 4

hydra:
  output_subdir: null # each job saves its own .hydra/, resolved and without passwords
  run:
    dir: multirun_outputs/${now:%Y-%m-%d}/${now:%H-%M-%S.%f}
  sweep:
    dir: multirun_outputs/${now:%Y-%m-%d}/${now:%H-%M-%S.%f}
