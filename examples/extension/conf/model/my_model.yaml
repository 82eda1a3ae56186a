defaults:
  - paper
  - _self_

name: my_model
net:
  _target_: my_method.Neighbours
  width: 32
lr: 3.0e-3
monitor: loss
