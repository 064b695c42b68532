-- pgbench discards what it selects, so these give the lap's answer.
SELECT aid, bid FROM pgbench_accounts WHERE aid IN (1, 4242, 100001, 314159, 500000) ORDER BY aid;
SELECT bid, bbalance, sum(tbalance) FROM pgbench_branches JOIN pgbench_tellers USING (bid) GROUP BY bid ORDER BY bid;
SELECT count(*), sum(aid), sum(delta) FROM pgbench_history;
