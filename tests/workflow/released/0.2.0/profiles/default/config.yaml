cores: 1
# Jobs are calls into one session. As threads they cost 2 ms each, and as processes 2 s.
force-use-threads: true
scheduler: greedy
# Paths hold the keys, so Snakemake need not track changes itself.
rerun-triggers: [mtime]
drop-metadata: true
# Snakemake's lock would outlive `kill -9`. The session takes one that the system releases.
nolock: true
rerun-incomplete: true
quiet: [rules, progress, host, reason]
