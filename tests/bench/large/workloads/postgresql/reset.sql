-- Variants run different numbers of laps, so each lap that writes starts from the same totals.
TRUNCATE pgbench_history;
UPDATE pgbench_branches SET bbalance = 0;
UPDATE pgbench_tellers SET tbalance = 0;
VACUUM pgbench_branches, pgbench_tellers;
