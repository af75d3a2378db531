title: 'Insects, Table 3: each model''s best setting'
source: Badirli et al., "Classifying the unknown", Supplementary Table 3
data:
  INSECT:
    overrides: [dataset=insect]
    specimens: 32848
seeds: [0]
measures: {κ0: model.kappa0, κ1: model.kappa1, m: model.m, s: model.s, H: test/harmonic}
rows:
  OSBC-IMG:
    overrides: [experiment=osbc_img, sweep=paper_grid]
    published:
      INSECT: {κ0: '0.1', κ1: '10', m: 5d, s: '1'}
  OSBC-DNA:
    overrides: [experiment=osbc_dna, sweep=paper_grid]
    published:
      INSECT: {κ0: '0.1', κ1: '10', m: 25d, s: '0.5'}
  OSBC-DIC:
    overrides: [experiment=osbc_dic, sweep=paper_grid]
  OSBC-DIL:
    overrides: [experiment=osbc_dil, sweep=paper_grid]
    published:
      INSECT: {κ0: '0.1', κ1: '10', m: 5d, s: '0.5'}
  OSBC-DIT:
    overrides: [experiment=osbc_dit, sweep=paper_grid]
    published:
      INSECT: {κ0: '0.1', κ1: '10', m: 25d, s: '0.5'}
