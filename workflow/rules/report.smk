rule database:
    """Every valid result, and the history of all."""
    input:
        lambda wildcards: wgslbench_session.database_inputs(checkpoints.device),
    output:
        "artifacts/results.duckdb",
    log:
        "artifacts/logs/database.log",
    localrule: True
    message:
        "database {output}"
    run:
        wgslbench_session.job("database", output, log)


rule report:
    input:
        lambda wildcards: wgslbench_session.report_inputs(wildcards.preset, checkpoints.device),
    output:
        "reports/{preset}.html",
    log:
        "artifacts/logs/{preset}.html.log",
    localrule: True
    message:
        "report {output}"
    run:
        wgslbench_session.job("report", output, log)


onsuccess:
    wgslbench_session.conclude()
