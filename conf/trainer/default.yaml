# Any other argument of Lightning's Trainer may be added, as in +trainer.max_epochs=3.
accelerator: cpu # cpu, gpu or auto
devices: 1 # or one GPU's index, as [2]
threads: null # of torch while it trains; null is the number of cores, up to 4
checkpoints: multirun_outputs/checkpoints # of unfinished trainings; null cannot resume
checkpoints_gb: 2 # past this, the oldest are deleted
