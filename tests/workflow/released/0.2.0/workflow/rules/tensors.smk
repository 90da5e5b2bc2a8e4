# These go first: they can run side by side, and a timed job cannot.


rule inputs:
    """One seeded input tensor."""
    output:
        "artifacts/inputs/{op}/{case}/{tensor}.parquet",
    priority: 50
    resources:
        mem_mb=2000,
    run:
        session.jobs.write_input(wildcards, output[0])


rule reference:
    """One case's expected outputs, from NumPy."""
    input:
        session.missing_inputs,
    output:
        "artifacts/references/{op}/{case}/{key}.parquet",
    priority: 40
    resources:
        mem_mb=session.memory_mb,
    run:
        session.jobs.write_reference(wildcards, output[0])
