# Watches validation/loss, or train/loss where no logs are held out.
_target_: torch.optim.lr_scheduler.ReduceLROnPlateau
factor: 0.5
patience: 2
