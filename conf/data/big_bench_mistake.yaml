# BIG-Bench Mistake's wrong reasoning chains: stepfinder download big_bench_mistake
defaults:
  - /base/data
  - _self_

train: corpus:big_bench_mistake
