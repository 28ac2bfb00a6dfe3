# cluster=slurm. A conf/cluster/slurm.yaml of your own adds to this one, as does cluster.KEY=VALUE.
jobs: 1               # Slurm jobs to submit; each runs one Dask worker
gpus: 1               # for each job, as are cores and memory
gpu_type: null        # a100 gives --gres=gpu:a100:1
cores: 8              # they compile ahead of the GPUs
memory: 32GiB
walltime: "01:00:00"
queue: null           # the partition
account: null
directives: []        # further #SBATCH lines, as --qos=short
modules: []           # for `module load`, as cuda/13.0
setup: null           # a shell script that each job sources
python: null          # on the nodes; by default the one that runs the sweep
host: null            # the name by which the nodes reach this machine; by default its host name
interface: null       # or the network interface of this machine and the nodes, as ib0
tls: true             # with a certificate that lasts for this sweep
logs: null            # the folder for the jobs' output; by default slurm/ in the cache folder
wait: 86400           # seconds without a worker, in the queue too, before the sweep gives up
