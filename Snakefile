"""snakemake --cores 1 reports/smoke.html"""

from wgslbench.flow import open_session

session = open_session(workflow, config)


include: "workflow/rules/tensors.smk"
include: "workflow/rules/measure.smk"
include: "workflow/rules/peers.smk"
include: "workflow/rules/report.smk"


rule smoke:
    default_target: True
    localrule: True
    input:
        "reports/smoke.html",
