import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from jazz_nb.analysis.sql import reads_a_server
from jazz_nb.record.hazards import Hazard, check_rule, is_waived, rules_for


def allows(rule, hazard):
    return is_waived(hazard, [rule])


def hazard(kind, subject):
    return Hazard(kind=kind, subject=subject, reason="a reason")


def test_a_change_to_a_variable_and_a_read_are_no_outside_effects():
    assert not any(each.outside for each in (hazard("get", "a"), hazard("command", "curl http://a")))
    assert hazard("write", "a").outside and hazard("tool", "a").outside and not hazard("variable", "df").outside


def test_a_hazard_survives_the_journal_and_takes_no_stray_field():
    assert Hazard.model_validate_json(hazard("sql", "x").model_dump_json()) == hazard("sql", "x")
    with pytest.raises(ValidationError):
        Hazard(kind="sql", reason="", line=1)


@pytest.mark.parametrize(
    ("rule", "kind", "subject"),
    [
        ("kubectl get", "command", "kubectl get"),
        ("kubectl get", "command", "kubectl  get pods -n x\n"),
        ("kubectl get", "command", "kubectl get pods -o 'jsonpath={.a[?(@.b)]}|$x'"),
        ("kubectl get", "command", "kubectl get pod …"),
        ("sql:SELECT", "select", "postgresql://db/shop"),
        ("select:postgresql://db/shop", "select", "postgresql://db/shop"),
        ("get:API.example.com", "get", "api.example.com:8443"),
        ("get:api.example.com:443", "get", "api.example.com"),
        ("get:a", "command", "curl -fsS -G https://me:pw@a/x --data-urlencode 'q=up{b=\"c@d\"}' | jq ."),
        ("get:a", "command", "curl -s a:9090/x"),
        ("get:a", "command", "curl -s -D - a/x | python3 -m json.tool"),
        ("curl", "command", "curl https://a"),
        ("sql:insert", "sql", "INSERT INTO t SELECT * FROM u"),
        ("write:out/", "write", "./out/deep/../a.csv"),
        ("write:out/", "write", "out"),
        ("write:./", "write", "a.csv"),
        ("write:a.csv", "write", "a.csv"),
        ("var:df", "variable", "df"),
        ("tool:restart", "tool", "restart"),
    ],
)
def test_a_rule_covers_what_it_names(rule, kind, subject):
    assert allows(rule, hazard(kind, subject))


@pytest.mark.parametrize(
    "rest", ["; b", " && b", " & b", " | b", " > f", " $(b)", " `b`", ' "$(b)"', " $X", "\nb", " 'open", "ter"]
)
def test_a_prefix_covers_one_plain_command_by_whole_words(rest):
    assert not allows("kubectl get", hazard("command", f"kubectl get{rest}"))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1; DROP TABLE t",
        "SELECT 1 DROP TABLE t",
        "SELECT * INTO backup FROM t",
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
        "WITH a AS (SELECT 1) UPDATE t SET x = 1",
        "/* select */ DELETE FROM t",
        "SELECT 'a\\''; DROP TABLE t; --'",
        "SELECT pg_terminate_backend(1)",
    ],
)
def test_what_only_starts_as_a_query_is_no_read_and_no_rule_for_reads_covers_it(sql):
    assert not (reads_a_server(sql, "") or allows("sql:select", hazard("sql", sql)))


@pytest.mark.parametrize(
    "rest",
    [
        *("-L", "-X POST", "-XDELETE", "-d x=1", "-G -d @secrets", "--json {}", "-F a=b", "-T file", "-o out", "-O"),
        *("-K config", "-x proxy", "--resolve a:80:b", "-H @headers", "http://b/", "http://a@b/", "$MORE", "> out"),
        *("b/x", "ftp://a/", "file:/a"),
    ],
)
def test_a_rule_for_a_host_covers_no_curl_that_does_more_than_fetch_from_it(rest):
    assert not allows("get:a", hazard("command", f"curl http://a/x {rest}"))


@pytest.mark.parametrize(
    ("rule", "form"),
    [
        *((rule, "get:") for rule in ("requests.get", "api.example.com", "https://a", "GET a", "get:https://a/")),
        *(
            (rule, "get:")
            for rule in ("get:", "get:*.example.com", "get:a/b", "post:a", "my-api.example.com", "10.0.0.1")
        ),
        *((rule, "sql:select") for rule in ("pd.read_sql", "select", "sql:read", "select:db", "%sql")),
        *((f"select:{server}/shop", "postgresql://db/shop") for server in ("postgresql://db:5432", "postgres://db")),
    ],
)
def test_a_rule_that_can_match_nothing_is_refused_with_the_right_form(rule, form):
    with pytest.raises(ValueError, match=form):
        check_rule(rule)


@pytest.mark.parametrize("rule", ["deploy.sh", "./report.py", "python3.11", "mkfs.ext4"])
def test_a_program_may_have_a_dot_in_its_name(rule):
    assert check_rule(rule) == rule


@pytest.mark.parametrize(
    ("rule", "kind", "subject"),
    [
        ("get:a", "get", "a.evil.example"),
        ("get:a:8000", "get", "a:8001"),
        ("get:a", "network", "a"),
        ("select:postgresql://db/shop", "select", "postgresql://db/payroll"),
        ("write:out/", "write", "out/../a"),
        ("write:out/", "write", "outer/a"),
        ("write:out/", "write", "/out/a"),
        ("write:out/", "delete", "out/a"),
        ("write:out", "write", "out/a"),
        ("write:./", "write", "../a"),
        ("write:./", "write", "~/a"),
        ("write:./", "write", ""),
        ("var:df", "variable", "df2"),
        ("var:df", "tool", "df"),
        ("eval", "escape", "eval"),
        ("", "command", "make"),
    ],
)
def test_a_rule_covers_nothing_else(rule, kind, subject):
    assert not allows(rule, hazard(kind, subject))


@pytest.mark.parametrize("rule", ["", "ls | wc", "sql:", "sql:select *", "write:", "write:*.csv", "var:a.b", "net:x"])
def test_a_malformed_rule_is_refused_with_what_it_takes(rule):
    with pytest.raises(ValueError, match="It takes"):
        check_rule(rule)


@pytest.mark.parametrize(
    ("kind", "subject", "rule"),
    [
        ("command", "kubectl get pods -n x", "kubectl get"),
        ("command", "aws s3 ls s3://logs", "aws s3 ls"),
        ("command", "kubectl logs api 2>&1 | grep -c ERROR", "kubectl logs"),
        ("command", "/bin/sh -c 'kubectl get pods | wc -l'", "kubectl get"),
        ("command", "git diff --output=a", "git diff --output=a"),
        ("command", "kubectl rollout restart api", "kubectl rollout restart api"),
        ("command", "kubectl -n logs delete pod a", None),
        ("command", "kubectl", None),
        ("command", "kubectl …", None),
        ("command", "/bin/rm a", None),
        ("command", "bash a.sh", None),
        ("command", "python3.12 a.py", None),
        ("command", "sudo ls", None),
        ("command", "kubectl get pods | tee a", None),
        ("select", "postgresql://db/shop", "select:postgresql://db/shop"),
        ("get", "a:8000", "get:a:8000"),
        ("command", "curl -s http://a/x | jq .", "get:a"),
        ("sql", "select wipe()", None),
        ("sql", "drop table t", None),
        ("write", "out/a.csv", "write:out/"),
        ("write", "a.csv", "write:a.csv"),
        ("write", "../a.csv", "write:../a.csv"),
        ("write", "", None),
        ("delete", "out/a.csv", None),
        ("variable", "df", "var:df"),
        ("tool", "ops__restart", "tool:ops__restart"),
    ],
)
def test_always_allow_gets_the_narrowest_safe_rule(kind, subject, rule):
    assert rules_for([hazard(kind, subject)]) == ((rule,) if rule else ())


@given(st.sampled_from(["command", "sql", "write", "variable", "tool"]), st.text("ab ./:;'\"\\$\n-#", max_size=12))
def test_an_offered_rule_is_well_formed_and_covers_its_hazard(kind, subject):
    if rules := rules_for([hazard(kind, subject)]):
        assert is_waived(hazard(kind, subject), map(check_rule, rules))


def test_each_command_of_a_chain_must_be_allowed_or_only_look():
    chain = hazard("command", "kubectl get pods | grep api && for p in a b; do docker logs $p | tail -5; done")
    assert rules_for([chain]) == ("kubectl get", "docker logs")
    assert is_waived(chain, ["kubectl get", "docker logs"])
    assert not is_waived(chain, ["kubectl get"])
