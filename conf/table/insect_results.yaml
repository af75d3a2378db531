title: 'Insects: seen, unseen and H'
source: the abstract of Badirli et al. 2023, Methods in Ecology and Evolution
note: Models run at Table 3's settings; OSBC-DIC has none, and is tuned on Table 2's grid. The abstract
  does not say which model its figures for DNA and images are for.
data:
  INSECT:
    overrides: [dataset=insect]
    specimens: 32848
measures: {seen: test/seen, unseen: test/unseen, H: test/harmonic}
rows:
  OSBC-IMG:
    overrides: [experiment=osbc_img]
    published:
      INSECT: {seen: 39.11, unseen: 35.88}
  OSBC-DNA:
    overrides: [experiment=osbc_dna]
  OSBC-DIC:
    overrides: [experiment=osbc_dic, sweep=paper_grid]
  OSBC-DIL:
    overrides: [experiment=osbc_dil]
  OSBC-DIT:
    overrides: [experiment=osbc_dit]
  Consensus baseline:
    overrides: [model=consensus]
  DNA and images together:
    measures: {seen: test/seen, unseen: test/unseen}
    published:
      INSECT: {seen: 96.66, unseen: 81.39}
