_target_: zslab.data.protocols.OpenSet
seed: 0
query_share: 0.2 # of each seen class, unless the dataset has a published split
