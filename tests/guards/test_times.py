import pytest

from jazz_nb.record.times import without_times

ONLY_TIME_PASSED = [
    ("as of 2031-01-05T10:00:01Z: 3 rows", "as of 2031-01-06T00:10:41Z: 3 rows"),
    ("2031-01-05 10:00:01.123456+01:00 down", "2031-01-05 10:00:02+01:00 down"),
    ("2031-01-05 10:00:01,123 INFO idle", "2031-01-05 10:00:02,007 INFO idle"),
    ("Sun Jan  5 10:00:01 UTC 2031", "Sun Jan  5 10:03:59 UTC 2031"),
    ('[05/Jan/2031:10:00:01 +0000] "GET /"', '[05/Jan/2031:10:00:09 +0000] "GET /"'),
    ("Checked at 16:44.", "Checked at 16:45."),
    ("-rw-r--r-- 120 Jan  5 16:44 out.log", "-rw-r--r-- 120 Jan  5 16:45 out.log"),
    ("05.01.2031 16:44, time: 16:44", "05.01.2031 16:45, time: 16:45"),
    ("20310105T100001Z", "20310105T100007Z"),
    ("done in 9.5e-05s", "done in 2 min 3 s"),
    ("since 9:59 AM", "since 10:00 AM"),
    ("1925373601.25371 pending", "1925373602.113 pending"),
    ("1925373601.25371\n", "1925373602.1134\n"),
    ('{"ts": 1925373601, "createdAt": 1925373601000}', '{"ts": 1925373602, "createdAt": 1925373602417}'),
    ("datetime.datetime(2031, 1, 5, 10, 0, 1, 17)", "datetime.datetime(2031, 1, 5, 10, 1)"),
    ("datetime.timedelta(microseconds=9)", "datetime.timedelta(seconds=4, microseconds=17)"),
    ("NAME   AGE   NODE\nweb-1  59s   a", "NAME   AGE    NODE\nweb-1  1m2s   a"),
    ("web-1 Pending 3 (9m58s ago) 47h", "web-1 Pending 3 (10m ago) 2d"),
    ("| age |\n|-----|\n| 9s  |", "| age  |\n|------|\n| 10s  |"),
    ("Up 59 seconds", "Up About a minute"),
    ("seen a few seconds ago", "seen 1 minute and 5 seconds ago"),
    ("idle for 0 days 00:00:01.5", "idle for 1 day, 3:04:05"),
    ("Wall time: 987 ms", "Wall time: 1min 3s"),
    ("3 failed in 0.12s", "3 failed in 1,204.5s"),
    ("(0 rows) Time: 0.412 ms", "(0 rows) Time: 12.007 ms"),
    ("{'elapsed': 0.25, 'age_seconds': 7, 'took': 3}", "{'elapsed': 9e-05, 'age_seconds': 12, 'took': 41}"),
    ("age=5s,state=down", "age=6s,state=down"),
    ("wait PT59S", "wait PT1M2.5S"),
    ("3/3 [00:03<00:00, 1.01it/s]", "3/3 [00:04<00:00, 1.20s/it]"),
    ("耗时3秒", "耗时12秒"),
]
DATA_CHANGED = [
    ("3 rows in 0.1s", "4 rows in 0.2s"),
    ("web-1 Pending 5s", "web-1 Running 6s"),
    ("web-1 Pending 3 5s", "web-1 Pending 4 6s"),
    ("10:00:01 17", "10:00:02 18"),
    ("2031-01-05", "2031-01-06"),
    ("Timestamp('2031-01-05 00:00:00')", "Timestamp('2031-01-06 00:00:00')"),
    ("datetime.datetime(2031, 1, 5, 0, 0)", "datetime.datetime(2031, 1, 6, 0, 0)"),
    ("0.25", "0.26"),
    ("order 1925373601", "order 1925373602"),
    ("balance 1925373601.25", "balance 1925373601.26"),
    ("$5m", "$6m"),
    ("1.5m users, 5M rows", "1.6m users, 5M rows"),
    ("5M rows", "6M rows"),
    ("12 m deep", "13 m deep"),
    ("web-1   50m   128Mi", "web-1   60m   128Mi"),
    ("cpu: 100m", "cpu: 150m"),
    ("web-7d Running", "web-8d Running"),
    ("commit 123456d", "commit 654321d"),
    ("550e8400-123d-41d4", "550e8400-124d-41d4"),
    ("10.0.0.1:22", "10.0.0.1:23"),
    ("aa:bb:cc:11:22:33", "aa:bb:cc:11:22:34"),
    ("app.py:12:34", "app.py:13:34"),
    ("rows[10:20]", "rows[20:30]"),
    ("{'age': 34}", "{'age': 35}"),
    ("on_time: 95", "on_time: 96"),
    ("uptime 99.5%", "uptime 99.6%"),
    ("stopped_at: 500", "stopped_at: 600"),
    ("rows 5 min 3", "rows 6 min 3"),
    ("w=5 h=3", "w=6 h=3"),
    ("took 5 rows", "took 6 rows"),
    ("5 steps, 2 sheets", "6 steps, 2 sheets"),
    ("# @  #", "#  @ #"),
]


@pytest.mark.parametrize(("earlier", "later"), ONLY_TIME_PASSED)
def test_results_that_differ_only_in_their_times_are_equal(earlier, later):
    assert without_times(earlier) == without_times(later)
    assert without_times(f"{earlier}\n3 left") != without_times(f"{later}\n2 left")


@pytest.mark.parametrize(("earlier", "later"), DATA_CHANGED)
def test_any_other_difference_is_kept(earlier, later):
    assert without_times(earlier) != without_times(later)
