checkpoint device:
    """Under a remote executor, ask a GPU host what it has. A local run asks its own worker instead."""
    input:
        "artifacts/graph/run.request",
    output:
        "artifacts/graph/device.json",
    log:
        "artifacts/logs/device.log",
    resources:
        gpu=1,
    run:
        wgslbench_session.job("probe", output, log)


rule measure:
    """Check, sanitise and time the programs that have no result yet, beside the copy kernel."""
    input:
        request="artifacts/graph/{op}/{batch}/{device}/measure.request",
        inputs=rules.inputs.output,
        reference=rules.reference.output,
        sources=lambda wildcards: wgslbench_session.sources(wildcards, "plans"),
    output:
        "artifacts/graph/{op}/{batch}/{device}/measure.receipt",
    log:
        "artifacts/logs/{op}/{batch}/{device}/measure.log",
    priority: 30
    threads: wgslbench_session.exclusive_threads
    resources:
        gpu=1,
        mem_mb=wgslbench_session.memory_mb,
    message:
        "measure {wildcards.op}/{wildcards.batch}"
    run:
        wgslbench_session.job("measure", output, log)


rule gate:
    """Time each winner in turn with the best plan of the kernels at the commit `baseline`."""
    input:
        request="artifacts/graph/{op}/{batch}/{device}/gate.request",
        measured=rules.measure.output,
    output:
        "artifacts/graph/{op}/{batch}/{device}/gate.receipt",
    log:
        "artifacts/logs/{op}/{batch}/{device}/gate.log",
    priority: 25
    threads: wgslbench_session.exclusive_threads
    resources:
        gpu=1,
        mem_mb=wgslbench_session.memory_mb,
    message:
        "gate {wildcards.op}/{wildcards.batch}"
    run:
        wgslbench_session.job("gate", output, log)
