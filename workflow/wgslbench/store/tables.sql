-- docs/database.md describes every column. The staged_* tables come from database.py.

CREATE TABLE format AS FROM staged_format;
CREATE TABLE devices AS FROM staged_devices;
CREATE TABLE cases AS FROM staged_cases;

CREATE TABLE history AS
SELECT
    device, op, case_name, point, route, plan, status, message, max_error,
    time_us, cold_us, noise, bytes, copy_us, is_winner, suspect, method, measured_at, result_key
FROM staged_measured
WHERE peer IS NULL
ORDER BY measured_at;

CREATE TABLE results AS
WITH by_plan AS (
    SELECT DISTINCT ON (file, plan) * FROM staged_measured
)
SELECT
    p.device, p.op, p.case_name, c.preset, c.suite, p.point, p.is_default, p.route, p.shaders,
    coalesce(p.status, m.status) AS status,
    CASE
        WHEN p.plan IS NULL THEN p.message
        ELSE coalesce(p.error_origin || ': ' || m.message, m.message)
    END AS message,
    m.max_error, m.time_us, m.cold_us, m.noise,
    c.metric_bytes / nullif(m.time_us, 0) / 1000 AS gbps,
    c.bytes, m.copy_us, m.measured_at, p.plan, m.is_winner, m.suspect, m.method
FROM staged_points p
JOIN cases c USING (op, case_name)
JOIN by_plan m ON m.file = p.file AND m.plan IS NOT DISTINCT FROM p.plan
ORDER BY p.device, p.op, p.case_name, p.route, p.point;

-- The winner's figure is measured after it was picked, so another point's may be a little lower.
CREATE VIEW best AS
SELECT
    *,
    count(*) FILTER (status IN ('wrong', 'error', 'timeout')) OVER one_case AS failed_points
FROM results
WINDOW one_case AS (PARTITION BY device, op, case_name)
QUALIFY 1 = row_number() OVER (
    one_case ORDER BY is_winner DESC, status = 'pass' DESC, status = 'unsupported', is_default DESC, point
);

CREATE TABLE peers AS
SELECT device, op, case_name, peer, status, time_us, noise, suspect, message, method, measured_at
FROM staged_measured
SEMI JOIN staged_peer_files USING (file)
ORDER BY device, op, case_name, peer;

CREATE VIEW comparison AS
WITH fastest AS (
    SELECT device, op, case_name, arg_min(peer, time_us) AS best_peer, min(time_us) AS best_peer_us
    FROM peers
    WHERE status = 'pass'
    GROUP BY ALL
), untuned AS (
    SELECT device, op, case_name, time_us AS default_us FROM results WHERE is_default
)
SELECT
    device, op, case_name, suite, route, bytes, time_us, copy_us, default_us, best_peer, best_peer_us,
    time_us / copy_us AS over_copy,
    best_peer_us / time_us AS speedup
FROM best
LEFT JOIN untuned USING (device, op, case_name)
LEFT JOIN fastest USING (device, op, case_name);
