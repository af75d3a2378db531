accelerator: cpu # cpu, gpu or auto
devices: 1 # or one GPU's index, as [2]
