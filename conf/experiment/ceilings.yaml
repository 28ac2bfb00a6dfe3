description: Measures this device's ceilings for the report's roofline
workload: ceilings

hydra:
  sweeper:
    params:
      ceiling: memory,float32,float64
      block: 128,256,512
