_target_: zslab.data.protocols.Conventional
seed: 0
