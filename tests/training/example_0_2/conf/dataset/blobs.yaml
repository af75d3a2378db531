_target_: my_lab.Blobs
noise: 0.3
