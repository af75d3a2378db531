accelerator: cpu # cpu, gpu or auto
devices: 1 # or one GPU's index, as [2]
threads: null # of torch while it trains; null is the number of cores, up to 4
checkpoints: multirun_outputs/checkpoints # null saves none, and so cannot resume
