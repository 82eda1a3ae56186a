# @package _global_
# The published settings for HC, but for its rate of 1e-5, at which 46 logs train nothing.
defaults:
  - override /data: who_and_when_hc
  - override /model: paper

model:
  alpha: 0.3
  beta: 0.1
  gamma: 0.75
  lambda_temporal: 0.02
