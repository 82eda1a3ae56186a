# One GPU if there is one, else the CPU. Any other key goes to Lightning's Trainer.
accelerator: auto
devices: 1  # more than one runs DDP
max_epochs: 50
batch_size: 16  # over all devices together
gradient_clip: 1.0
validation_share: 0.2
small_set_epochs: 20  # the fixed budget when too few logs can be spared for validation
checkpoint_seconds: 10.0
