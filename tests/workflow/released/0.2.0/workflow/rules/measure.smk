checkpoint device:
    """Under a remote executor, ask a GPU host what it has. A local run asks its own worker instead."""
    output:
        "artifacts/probes/{run}.json",
    resources:
        gpu=1,
    run:
        session.jobs.probe(output[0])


rule measure:
    """Check and time every tunable point of one case, beside the copy kernel."""
    input:
        session.missing_tensors,
    output:
        "artifacts/results/{device}/{op}/{case}/{attempt}.parquet",
    priority: 30
    threads: session.exclusive_threads
    resources:
        gpu=1,
        mem_mb=session.memory_mb,
    run:
        session.jobs.measure(wildcards, output[0])
