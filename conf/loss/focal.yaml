_target_: stepfinder.models.losses.FocalLoss
gamma: 2.0
