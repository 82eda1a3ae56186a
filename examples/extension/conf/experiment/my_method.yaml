# @package _global_
defaults:
  - override /model: my_model
  - override /loss: near_miss
  - override /features: my_features
  - override /callbacks: my_callbacks
  - override /encoder: bag_of_words
