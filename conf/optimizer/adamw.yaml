# An optimizer gets model.lr and model.weight_decay, unless its own keys set them.
_target_: torch.optim.AdamW
betas: [0.9, 0.999]
