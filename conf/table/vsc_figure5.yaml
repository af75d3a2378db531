title: 'VSC, Figure 5: a wrong match'
source: Wan et al., "Transductive Zero-Shot Learning with Visual Structure Constraint", Supplementary
  Figure 5
note: A match is wrong here if the cluster that training gives a predicted centre is mostly of
  another class. Figure 4 matches to the real centres instead, so both counts are given. The paper's
  close-up is a t-SNE map; this one is a plane, which keeps the three centres' distances.
data:
  CUB:
    overrides: [dataset=cub]
    specimens: 11788
overrides: [protocol=conventional]
figures:
  The unseen classes, and a wrong match of BMVSc:
    _target_: zslab.report.vsc_figures.WrongMatch
    runs:
      BMVSc: [model=bmvsc]
