_target_: zslab.data.protocols.Automatic
seed: 0
