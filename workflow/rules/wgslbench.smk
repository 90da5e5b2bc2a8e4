"""What a workspace's Snakefile includes. `flow/graph.py` explains requests and receipts."""

from wgslbench.flow import start as _start

wgslbench_session = _start(workflow, config)


include: "tensors.smk"
include: "measure.smk"
include: "peers.smk"
include: "report.smk"
