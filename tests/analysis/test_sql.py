import pytest

from jazz_nb.analysis import sql

READS = """
SELECT 1; select 2;
select replace(a, ';', 'drop'), "update", updated_at from t -- delete
WITH RECURSIVE a AS (SELECT 1) SELECT * FROM a
(select 1) union (select 2)
select * from [my table] where a = ? and b = :b
select `a` from t
select a,, from t wher b
from 'a.csv' limit 3
pivot t on a using sum(b)
PRAGMA table_info(t)
pragma main.index_list('t')
PRAGMA user_version
describe select * from t
summarize t
show all tables
show t
explain query plan select * from t
explain analyze select 1
select copy from books
select a as merge from t
select count(copy), max(b.grant), sum(2 * exec) from books b where copy > 1 order by copy desc
with merge as (select 1 copy) select truncate(copy, 2) from merge
select case when a then copy else 0 end from books join copy using (id)
""".strip().splitlines()

WRITES = """
create table t (a)
create temp view v as select 1
insert into t values (1)
replace into t values (1)
update t set a = 1
select 1; drop table t
select * into u from t
with a as (delete from t returning *) select * from a
with a as (select 1) insert into t select * from a
select nextval('s')
from checkpoint()
copy t to 'a.csv'
attach 'a.db'
install httpfs
load httpfs
set threads = 1
vacuum
checkpoint
export database 'd'
pragma user_version = 3
pragma journal_mode(wal)
pragma optimize
explain analyze delete from t
explain analyze attach 'a.db'
show tables; drop table t
select 'open
select copy into u from books
select copy from books drop table books
with merge as (select 1) insert or replace into t select * from merge
with a as (update "t" set copy = 1 returning *) select * from a
with a as (select 1) update or ignore t set b = 1
select * from t for update
""".strip().splitlines()


@pytest.mark.parametrize("text", READS)
def test_a_query_only_reads(text):
    assert sql.only_reads(text)


@pytest.mark.parametrize("text", [*WRITES, ""])
def test_anything_else_may_write(text):
    assert not sql.only_reads(text)


def test_files_are_told_from_other_strings():
    text = "copy (select 'x.y' from 'a.csv' join read_parquet(['b/*', 'c']) on u like 'https://%') to 'out.csv'"
    assert sql.files_read(text) == ["a.csv", "b/*", "c"]
    assert sql.files_written(text) == ["out.csv"]


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("copy t to 'parts' (partition_by (a)); EXPORT DATABASE 'dump' (format 'csv')", ["parts", "dump"]),
        ("explain analyze copy t to 'out'", ["out"]),
        ("vacuum main into 'spare'", ["spare"]),
        ("""insert into "a.b" values ('c'); alter table export rename to "d.e"; import database 'dump'""", []),
    ],
)
def test_what_is_written_is_known_by_the_verb(text, written):
    assert sql.files_written(text) == written


def test_the_tables_of_a_query_keep_their_case():
    text = """select a, b from Sales s, "costs" join (select c, d from parts) p on true, rates order by e, f"""
    assert sql.tables_named(text) == {"Sales", "costs", "parts", "rates"}


def test_a_comment_or_a_string_names_no_table():
    assert sql.tables_named("select 'from a' from 'b.csv' -- join c") == set()


def test_the_bounds_are_the_numbers_that_limit_the_rows():
    assert sql.bounds("select a * 7 from t where b >= 2.5 and c between 10 and 20 limit 5") == [2.5, 10, 20, 5]


@pytest.mark.parametrize(
    "text",
    ["select s.nextval from dual", "select next value for s", 'select "pg_reload_conf"()', "select /*! 1; drop t */ 1"],
)
def test_a_server_may_write_in_ways_of_its_own(text):
    assert not sql.reads_a_server(text, "")


def test_a_function_is_the_users_unless_sql_has_it():
    plain = (
        "select count(*) over (order by (a)), coalesce(a, 0), date_trunc('day', b) from t where a in (1) group by (a)"
    )
    assert not sql.calls_own_functions(plain)
    assert all(map(sql.calls_own_functions, ["select wipe()", "select mine.count(1)", 'select "sum"(1)']))
