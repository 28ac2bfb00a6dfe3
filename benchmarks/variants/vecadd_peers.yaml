description: The peers of `vecadd` that are not built in
workload: vecadd
variants:
  torch: {call: "lab_peers.py:torch_add"}
