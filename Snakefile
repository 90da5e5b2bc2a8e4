"""snakemake --cores 1 reports/smoke.html"""

import wgslbench


include: wgslbench.RULES


rule smoke:
    default_target: True
    localrule: True
    input:
        "reports/smoke.html",
