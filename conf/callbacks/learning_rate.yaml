# Each entry is a Lightning callback. Early stopping and checkpoints need none.
learning_rate:
  _target_: lightning.pytorch.callbacks.LearningRateMonitor
  logging_interval: epoch
