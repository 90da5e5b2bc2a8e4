cores: 1
# Jobs are calls into one session. As threads they cost 2 ms each, and as processes 2 s.
force-use-threads: true
scheduler: greedy
# Each job's request is rewritten when its cache is out of date, so Snakemake need not track changes itself.
rerun-triggers: [mtime]
# Snakemake's lock would outlive `kill -9`. The session takes one that the system releases.
nolock: true
rerun-incomplete: true
quiet: [host, reason]
