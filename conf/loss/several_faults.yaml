# For runs whose annotations name more than one faulty step.
_target_: stepfinder.models.losses.SeveralFaultsLoss
weight: 0.5  # of each other fault, against the root cause's 1
