# A rule for each library, so that its jobs follow one another and share a worker.
for _library, _rank in (("torch", 20), ("flashinfer", 15), ("ort", 10)):

    rule:
        name:
            f"peer_{_library}"
        input:
            request="artifacts/graph/{op}/{batch}/{device}/{peer}.request",
            inputs=rules.inputs.output,
            reference=rules.reference.output,
            sources=lambda wildcards: wgslbench_session.sources(wildcards, "peer"),
        output:
            "artifacts/graph/{op}/{batch}/{device}/{peer}.receipt",
        log:
            "artifacts/logs/{op}/{batch}/{device}/{peer}.log",
        wildcard_constraints:
            peer=rf"{_library}_\w+",
        priority: _rank
        threads: wgslbench_session.exclusive_threads
        resources:
            gpu=1,
            mem_mb=wgslbench_session.memory_mb,
        message:
            "time {wildcards.peer} on {wildcards.op}/{wildcards.batch}"
        run:
            wgslbench_session.job("peer", output, log, threads)
