accelerator: cpu # cpu, gpu or auto
devices: 1 # or one GPU's index, as [2]
checkpoints: multirun_outputs/checkpoints # null saves none, and so cannot resume
