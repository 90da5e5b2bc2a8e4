rule database:
    """Every valid result, and the history of all."""
    input:
        lambda wildcards: session.database_inputs(checkpoints.device),
    output:
        "artifacts/results.duckdb",
    localrule: True
    run:
        session.write_database()


rule report:
    input:
        lambda wildcards: session.report_inputs(wildcards.preset, checkpoints.device),
    output:
        "reports/{preset}.html",
    localrule: True
    run:
        session.write_report(wildcards.preset)


# A job that failed would leave no report, so failures are rows, and they set the exit status here.
onsuccess:
    session.conclude()
