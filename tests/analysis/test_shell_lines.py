"""The lines here are model-labelled. They are read, and never run."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jazz_nb.analysis.shell_lines import only_looks, words

LOOKS = r"""
ls -lah /var/log
/bin/ls -R data | head -50
cat app.log
head -n 20 a.csv; tail -n 20 a.csv
grep -n 9 trips.csv | head -3 && wc -l trips.csv
grep -c ERROR logs/*.log 2>/dev/null || echo "none"
grep -E "timeout|refused$" app.log 2>&1 | tail -20
grep -rn 'rm -rf > x; $(y)' src --include='*.py'
zgrep -h ' 503 ' logs/access.*.gz | cut -d' ' -f1 | sort | uniq -c | sort -rn | head
zcat app.log.gz | wc -l
gzip -dc app.log.gz | head
rg -n --stats 'pool exhausted' logs
LC_ALL=C sort -t, -k3,3n a.csv | tail -5
sort -t$'\t' -k2 a.tsv
uniq -c -w 13 app.log
tr -s ' ' < app.log | cut -d ' ' -f 3-5
find . -name '*.log' -mmin -60 -size +1M
find /var/log -type f \( -name '*.gz' -o -name '*.1' \) -printf '%s %p\n'
find . -name '*.py' -print0 | xargs -0 grep -l timeout
ls *.csv | xargs -I{} wc -l {}
find . -name '*.log' -exec grep -l ERROR {} +
find logs -type f -exec wc -l {} \; -exec tail -1 {} \;
jq -r 'select(.status >= 500) | .path' events.jsonl
awk '{print $1}' access.log | sort -u
awk -F, '$3 > 500 && /GET|POST/ {n++} END {print n}' a.csv
awk '{s[$1] += $2} END {for (k in s) printf "%s -> %d | ok\n", k, s[k]}' a
awk -v limit=5 '/systemd/ {print $2} $3 > limit {print $3}' syslog
sed -n '100,120p' app.log
sed -n '/02:10/,/02:20/{/WARN/p}' app.log
sed -E -e 's/[0-9]+/N/g' -e 's|/a/w|b|;5q' app.log
du -sh * | sort -h
df -h; free -m; uptime; nproc
ps aux --sort=-%mem | head
top -bn1 | head -15
ss -ltnp
lsof -i :8080
stat -c '%y %n' config.yaml && file config.yaml
date -u +%FT%T; date -d '1 hour ago' -Iseconds
journalctl -u api --since '1 hour ago' --no-pager | tail
systemctl status api
dmesg -T | tail
git log --oneline -20 -- config.yaml
git -C service --no-pager diff HEAD~1 --stat
git status --short && git branch -a && git stash list
git show HEAD:config.yaml | diff - config.yaml
git blame -L 10,20 app.py
pip list 2>/dev/null | grep -i pandas
/opt/env/bin/python3.12 -m pip show polars
tar -tzf dump.tar.gz | head; unzip -l dump.zip
cd logs && ls -t | head -1
for f in logs/*.log; do echo "== $f"; sort "$f" | tail -3; done
LOG=app.log; awk '{print $2}' $LOG
if [ -f a.log ]; then cat a.log; else echo missing >&2; fi
(head -1 a.csv; tail -1 a.csv) | column -ts,
cat $HOME/notes.txt logs/{a,b}.log
timeout 5 tail -f app.log
/bin/sh -c 'grep -c x a | cat'
bash -lc "ls -l"
wc -l … # of a file that is not known yet
""".strip().splitlines()

RESEMBLERS = r"""
find . -name '*.csv' -delete
find . -de'lete'
find . -{delete,print}
find . -exec rm {} \;
find . -exec sort {} +
find . -exec {} \;
find . -exec cat {} \; -delete
find . -exec cat {} + -exec rm {} +
find . -exec sh -c 'cat {}' \;
find . -ok cat {} \;
find . -fprint list.txt
find . 2>/dev/null -delete
find . $ACTION
for o in -print -delete; do find . $o; done
sort -o a.csv a.csv
sort -uo a.csv a.csv
sort a.csv --out=b.csv
sort --compress-program=./x a
sort …
uniq in out
uniq -c *.log
cat a | tee b
head a > b
head a >> b
head a 2> b
head a &> b
head a >& b
head a >| b
> b ls
ls <> b
{ ls; } > b
[ a > b ]
cat < /dev/tcp/db.invalid/80
echo $(rm a)
echo "`rm a`"
cat <(rm a)
echo ${x:-$(rm a)}
for f in $(rm a); do ls; done
ls; rm a
ls && ./ls
/tmp/ls
tail -f a &
ls() { rm a; }; ls
sed -i s/a/b/ f
sed -ni.bak p f
sed s/a/b/ f --in-place
sed -n 'w out' f
sed 's/a/b/w out' f
sed 's/a/b/e' f
sed '1e rm a' f
sed -f script f
awk '{system("rm " $1)}' f
awk '{print > "out"}' f
awk '/"/ {print $1 >> $2}' f
awk '{print gsub(/"/, "") > "out"}' f
awk '{printf "%s;", $1 | "sh"}' f
awk 'BEGIN {"rm a" | getline}'
awk -i inplace 1 f
awk -f script f
git -c core.pager=./x log
git diff --output=patch
git grep -O./x a
git checkout .
git branch new
git branch -D old
git tag v1
git stash
git config user.name x
git reflog expire --all
git fetch
ls | xargs rm
ls | xargs sort
ls | xargs -I{} sh -c 'cat {}'
PAGER=./x git log
PATH=.; ls
env PAGER=./x git log
export PAGER=./x
rg --pre ./x a
date -s tomorrow
date 01010000
hostname other
gzip a.log
tar -xzf a.tgz
tar -tf a.tar --to-command=./x
unzip a.zip
tree -o out
file -C -m magic
journalctl --vacuum-time=1d
systemctl restart api
dmesg -C
ss -K
pip install x
pip list --outdated
python -c 'print(1)'
sh -c 'ls > a'
bash script.sh
timeout 5 rm a
time -o out ls
sudo ls
$PROGRAM a
kubectl get pods
docker ps
curl example.invalid
ls 'open
""".strip().splitlines()


@pytest.mark.parametrize("line", [*LOOKS, "set -euo pipefail\n# why\nls \\\n  -l\nwc -l a\n"])
def test_a_look_is_one(line):
    assert only_looks(line)


@pytest.mark.parametrize("line", [*RESEMBLERS, "ls\nrm a", "ls\n\\rm a", "find . -del\\\nete", 'sed "p\nw out" f'])
def test_what_only_resembles_a_look_is_none(line):
    assert not only_looks(line)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("grep -c 'a b' logs/*.log 2>/dev/null", ["-c", "a b", "logs/*.log"]),
        ('wc < "my file".txt a\\ b > out', ["my file.txt", "a b", "out"]),
        ("sh -c 'cat é | head' 2>&1", ["é"]),
        ('for f in a b; do cat "d/$f.log" $OTHER; done', ["d/a.log", "d/b.log"]),
    ],
)
def test_words_are_the_arguments_and_targets_without_quotes(line, expected):
    assert words(line) == expected


@given(st.lists(st.sampled_from([*"|&;<>()$`'\"\\{}[]= \né\ud800", "ls", "sh -c ", "for a in ", "xargs "]), max_size=9))
def test_any_text_can_be_read(pieces):
    line = "".join(pieces)
    assert only_looks(line) in (True, False)
    assert all(isinstance(word, str) for word in words(line))


@pytest.mark.timeout(10)
@pytest.mark.parametrize(
    "line", ["sed '" + "1" * 5_000 + "w a'", "sed '" + "s/a/b/g1;" * 999 + "w a'", "x " + "{," * 3_000]
)
def test_a_long_line_is_read_in_good_time(line):
    assert not only_looks(line)


def test_the_parsers_are_imported_when_first_needed():
    code = "import sys, jazz_nb.record.hazards; assert not {'sqlglot', 'tree_sitter'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
