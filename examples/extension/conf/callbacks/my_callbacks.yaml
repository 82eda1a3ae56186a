weight_norm:
  _target_: my_method.WeightNorm
