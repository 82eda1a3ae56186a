_target_: my_method.near_miss_loss
spread: 0.5
