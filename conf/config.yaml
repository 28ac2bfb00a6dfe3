# What a command runs when it names no workload. A conf/config.yaml of your own adds to this one.
defaults:
  - workload: conv2d
  - _self_
