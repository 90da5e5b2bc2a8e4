# These go first: they can run side by side, and a timed job cannot.


rule inputs:
    """The seeded input tensors of a batch of cases."""
    input:
        request="artifacts/graph/{op}/{batch}/inputs.request",
        sources=lambda wildcards: wgslbench_session.sources(wildcards, "inputs"),
    output:
        "artifacts/graph/{op}/{batch}/inputs.receipt",
    log:
        "artifacts/logs/{op}/{batch}/inputs.log",
    priority: 50
    resources:
        mem_mb=wgslbench_session.memory_mb,
    message:
        "inputs of {wildcards.op}/{wildcards.batch}"
    run:
        wgslbench_session.job("inputs", output, log)


rule reference:
    """Their expected outputs, from NumPy."""
    input:
        request="artifacts/graph/{op}/{batch}/reference.request",
        inputs=rules.inputs.output,
        sources=lambda wildcards: wgslbench_session.sources(wildcards, "reference"),
    output:
        "artifacts/graph/{op}/{batch}/reference.receipt",
    log:
        "artifacts/logs/{op}/{batch}/reference.log",
    priority: 40
    resources:
        mem_mb=wgslbench_session.memory_mb,
    message:
        "reference of {wildcards.op}/{wildcards.batch}"
    run:
        wgslbench_session.job("reference", output, log)
