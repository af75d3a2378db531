title: 'Insects, Table 2: the grid'
source: Badirli et al., "Classifying the unknown", Supplementary Table 2
data:
  INSECT:
    overrides: [dataset=insect]
    specimens: 32848
seeds: [0]
measures: {κ0: tried/model.kappa0, κ1: tried/model.kappa1, m: tried/model.m, s: tried/model.s}
rows:
  OSBC-DNA:
    overrides: [experiment=osbc_dna, sweep=paper_grid]
    published:
      INSECT: {κ0: '0.1, 1', κ1: '1, 10', m: '2d, 5d, 25d, 100d', s: '0.5, 1, 5'}
figures:
  Validation H over the grid:
    _target_: zslab.report.insect_figures.SweepPlot
    runs:
      OSBC-DNA: [experiment=osbc_dna, sweep=paper_grid]
