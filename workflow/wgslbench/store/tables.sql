-- docs/database.md describes every column. The staged_* tables come from database.py.

BEGIN;

CREATE TABLE format AS FROM staged_format;
CREATE TABLE devices AS FROM staged_devices;
CREATE TABLE cases AS FROM staged_cases;

-- The sources of an earlier program are gone, so a place in it is named by its plain WGSL.
CREATE TABLE history AS
SELECT
    device, op, case_name, point, route, plan, status,
    regexp_replace(message, '<<(\d+):(\d+)>>', 'line \2 of dispatch \1', 'g') AS message,
    max_error, time_us, cold_us, noise, bytes, copy_us, is_winner, suspect, method, measured_at, result_key,
    peak_gflops, bucket
FROM staged_history
WHERE peer IS NULL AND built_at IS NULL
ORDER BY measured_at, device, op, case_name, point;

-- A winner that no build noted, such as one from an earlier release, counts from when it was measured.
CREATE TABLE timeline AS
WITH noted AS (
    SELECT device, op, case_name, bucket, built_at, commit, is_dirty, status, route, point, plan,
        time_us, noise, suspect, measured_at, run
    FROM staged_history
    WHERE built_at IS NOT NULL
), winners AS (
    SELECT device, op, case_name, bucket, measured_at, measured_at AS built_at, 'pass' AS status,
        first(COLUMNS('^(route|point|plan|time_us|noise|suspect)$')) FILTER (is_winner)
    FROM history
    GROUP BY device, op, case_name, bucket, measured_at
    HAVING bool_or(is_winner) AND bool_and(status IN ('pass', 'unsupported'))
)
FROM noted
UNION ALL BY NAME
FROM winners ANTI JOIN noted USING (device, op, case_name, measured_at)
ORDER BY built_at, device, op, case_name, bucket;

CREATE TABLE results AS
SELECT
    device, op, case_name, preset, suite, point, is_default, route, shaders, status, message,
    max_error, time_us, cold_us, noise,
    own.metric_bytes / nullif(time_us, 0) / 1000 AS gbps,
    own.bytes, copy_us, measured_at, plan, is_winner, suspect, method,
    own.flops / nullif(time_us, 0) / 1000 AS gflops,
    peak_gflops,
    greatest(copy_us, own.flops / nullif(peak_gflops, 0) / 1000) AS limit_us,
    bucket, sizes, dispatch_us, picture
FROM staged_results AS own
JOIN cases USING (op, case_name)
ORDER BY device, op, case_name, own.bytes, bucket, route, point;

CREATE TABLE sizes AS
SELECT device, op, case_name, bucket, point, is_winner, unnest(checked)
FROM staged_results, unnest(
    from_json(checks, '[{"sizes": "VARCHAR", "bytes": "BIGINT", "time_us": "DOUBLE", "copy_us": "DOUBLE"}]')
) AS listed(checked)
ORDER BY device, op, case_name, checked.bytes, checked.sizes, point;

-- The winner's figure is measured after it was picked, so another point's may be a little lower.
CREATE VIEW buckets AS
SELECT
    *,
    count(*) FILTER (status IN ('wrong', 'error', 'timeout')) OVER one_bucket AS failed_points
FROM results
WINDOW one_bucket AS (PARTITION BY device, op, case_name, bucket)
QUALIFY 1 = row_number() OVER (
    one_bucket ORDER BY is_winner DESC, status = 'pass' DESC, status = 'unsupported', is_default DESC, point
);

-- A range is as good as its worst bucket. If none fails, its greatest stands for it.
CREATE VIEW best AS
SELECT * REPLACE (CAST(sum(failed_points) OVER one_case AS BIGINT) AS failed_points)
FROM buckets
WINDOW one_case AS (PARTITION BY device, op, case_name)
QUALIFY 1 = row_number() OVER (
    one_case ORDER BY status IN ('pass', 'unsupported'), status = 'unsupported', bytes DESC, bucket
);

CREATE TABLE peers AS
SELECT device, op, case_name, peer, status, time_us, noise, suspect, message, method, measured_at, bucket
FROM staged_peers
ORDER BY device, op, case_name, peer;

CREATE VIEW comparison AS
WITH fastest AS (
    SELECT device, op, case_name, coalesce(bucket, '') AS part, arg_min(peer, time_us) AS best_peer, min(time_us) AS best_peer_us
    FROM peers
    WHERE status = 'pass'
    GROUP BY ALL
), untuned AS (
    SELECT device, op, case_name, coalesce(bucket, '') AS part, time_us AS default_us FROM results WHERE is_default
)
SELECT
    device, op, case_name, suite, route, bytes, time_us, copy_us, default_us, best_peer, best_peer_us,
    time_us / copy_us AS over_copy,
    best_peer_us / time_us AS speedup,
    limit_us,
    time_us / limit_us AS over_limit,
    bucket
FROM (SELECT *, coalesce(bucket, '') AS part FROM best)
LEFT JOIN untuned USING (device, op, case_name, part)
LEFT JOIN fastest USING (device, op, case_name, part);

COMMIT;
-- Closing would do this too, but would keep quiet if the write failed.
CHECKPOINT;
