title: 'VSC: hubness in both directions'
source: Wan et al., "Transductive Zero-Shot Learning with Visual Structure Constraint", supplement,
  section 4
note: Hubness is the skewness of how often each class is a query's nearest.
data:
  AwA2:
    overrides: [dataset=awa2]
    specimens: 37322
  CUB:
    overrides: [dataset=cub]
    specimens: 11788
  SUN:
    overrides: [dataset=sun]
    specimens: 14340
overrides: [protocol=conventional]
seeds: [0]
measures: {hubness: hubness, accuracy: test/unseen}
rows:
  Ridge, attributes to features:
    overrides: [model=ridge]
  Ridge, features to attributes:
    overrides: [model=ridge, model.direction=to_semantic]
figures:
  Hubs, and Proposition 1:
    _target_: zslab.report.vsc_figures.Hubs
    runs:
      attributes to features: [model=ridge]
      features to attributes: [model=ridge, model.direction=to_semantic]
