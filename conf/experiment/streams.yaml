description: What overlapping transfers buys, from 1 to 8 streams, against one CPU core
workload: sinsum
baseline: sequential
paired: [variant, streams]

hydra:
  sweeper:
    params:
      variant: sequential,basic,basic,basic,basic
      streams: null,1,2,4,8
