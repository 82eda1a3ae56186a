gradient_ratio:
  _target_: gradients.GradientRatio
