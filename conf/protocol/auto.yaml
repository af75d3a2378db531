# `open_set` where the classes have genera; but `conventional` where they have attributes, and
# either no genera or a list of unseen classes.
_target_: zslab.data.protocols.Automatic
seed: 0
query_share: 0.2
