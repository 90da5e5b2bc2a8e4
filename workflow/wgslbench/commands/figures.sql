-- figures.py runs these in order: the selection, the methods, and then one query for each table.

-- FlashInfer serves few cases, so the figures stand with and without it.
CREATE TEMP TABLE ours AS
SELECT *, (
    SELECT min(time_us) FROM peers
    WHERE (device, op, case_name) = (own.device, own.op, own.case_name) AND bucket IS NOT DISTINCT FROM own.bucket
        AND status = 'pass' AND peer <> 'flashinfer_cuda'
) AS general_peer_us
FROM comparison own
WHERE device = $device AND suite = $suite;

SELECT DISTINCT method
FROM (FROM best UNION ALL BY NAME FROM peers) SEMI JOIN ours USING (device, op, case_name)
WHERE time_us IS NOT NULL
ORDER BY method;

SELECT
    coalesce(op, 'All') AS "Op",
    count(time_us) AS "Cases",
    geomean(over_copy) AS "Tuned / copy",
    max(over_copy) AS "Worst",
    geomean(default_us / copy_us) AS "Default / copy",
    geomean(default_us / time_us) AS "Default / tuned",
    geomean(general_peer_us / time_us) AS "Best peer / tuned",
    geomean(general_peer_us / default_us) AS "Best peer / default",
    if(bool_or(best_peer = 'flashinfer_cuda'), geomean(speedup), NULL) AS "With FlashInfer / tuned"
FROM ours
GROUP BY ROLLUP (op)
ORDER BY grouping(op), op;

SELECT
    coalesce(op, 'All') AS "Op",
    geomean(if(peer = 'torch_eager', peers.time_us / ours.time_us, NULL)) AS torch_eager,
    geomean(if(peer = 'torch_compile', peers.time_us / ours.time_us, NULL)) AS torch_compile,
    geomean(if(peer = 'ort_webgpu', peers.time_us / ours.time_us, NULL)) AS ort_webgpu,
    geomean(if(peer = 'flashinfer_cuda', peers.time_us / ours.time_us, NULL)) AS flashinfer_cuda
FROM ours JOIN peers USING (device, op, case_name)
GROUP BY ROLLUP (op)
HAVING count(*) > 0
ORDER BY grouping(op), op;

SELECT op AS "Op", case_name AS "Case", route AS "Route", time_us AS "Time, µs", copy_us AS "Copy, µs", over_copy AS "Ratio"
FROM ours
WHERE over_copy IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY op ORDER BY over_copy DESC) <= 3
ORDER BY op, over_copy DESC;

SELECT
    op AS "Op", case_name AS "Case", best_peer AS "Peer",
    best_peer_us AS "Its time, µs", time_us AS "Ours, µs", copy_us AS "Copy, µs"
FROM ours
WHERE speedup < 1
ORDER BY op, speedup;

SELECT peer AS "Peer", op AS "Op", status AS "Status", count(*) AS "Cases"
FROM peers SEMI JOIN ours USING (device, op, case_name)
WHERE status <> 'pass'
GROUP BY ALL
ORDER BY ALL;
