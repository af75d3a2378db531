# Keeps the last epoch's checkpoint in the job's folder, under lightning/.
checkpoint:
  _target_: pytorch_lightning.callbacks.ModelCheckpoint
  monitor: null # val_loss keeps the best epoch's
  save_top_k: 1
