title: 'Insects: timings'
source: Badirli et al., "Classifying the unknown", supplement, section 3
note: Seconds. The published ones are from an i9-9900 with an RTX 2080, and ours from the machine
  that ran this.
data:
  INSECT:
    overrides: [dataset=insect]
    specimens: 32848
overrides: [cache.dir=null, trainer.checkpoints=null]
seeds: [0]
rows:
  CNN:
    overrides: [experiment=osbc_dna, embedder=cnn, embedder.epochs=1]
    measures: {epoch: last/cnn/epoch_seconds}
    published:
      INSECT: {epoch: 52}
  Bayesian classifier:
    overrides: [experiment=osbc_dna]
    measures: {training: seconds/fit, inference: seconds/predict}
    published:
      INSECT: {training: 5, inference: 49}
  Consensus baseline:
    overrides: [model=consensus]
    measures: {training: seconds/fit}
    published:
      INSECT: {training: 'over 14,400'}
