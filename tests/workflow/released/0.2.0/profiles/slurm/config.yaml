# snakemake --profile profiles/slurm reports/all.html
executor: slurm
jobs: 16
cores: 4
latency-wait: 60
default-resources:
  runtime: 20
  mem_mb: 4000
