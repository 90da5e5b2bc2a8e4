rule compile_ahead:
    """Fill torch.compile's cache on all cores, so that its timed jobs only load from it."""
    output:
        touch("artifacts/probes/{run}.compiled"),
    localrule: True
    priority: 21
    threads: session.exclusive_threads
    run:
        session.jobs.compile_ahead(threads)


# A rule for each library, so that its jobs follow one another and share a worker.
for library, rank in (("torch", 20), ("ort", 10)):

    rule:
        name:
            f"peer_{library}"
        input:
            session.peer_inputs,
        output:
            "artifacts/peers/{device}/{peer}/{op}/{case}/{attempt}.parquet",
        wildcard_constraints:
            peer=rf"{library}_\w+",
        priority: rank
        threads: session.exclusive_threads
        resources:
            gpu=1,
            mem_mb=session.memory_mb,
        run:
            session.jobs.time_peer(wildcards, output[0])
