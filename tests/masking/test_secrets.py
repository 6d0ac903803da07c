import os
import pickle
import sqlite3
from dataclasses import make_dataclass
from pathlib import Path
from types import SimpleNamespace

import duckdb
import ipywidgets
import pandas as pd
import polars as pl
import pytest
import sqlalchemy

from jazz_nb import Agent, read_replaced, tool
from jazz_nb.masking import secrets
from jazz_nb.testing import ScriptedModel

from support.provider import Refusal, call, code
from support.script import play, py, results, told

SECRET = "q7Zp2LmX9vRt4KbN8wYc3HdF"
PIECES = [SECRET[:16], SECRET[-12:]]


@pytest.fixture(autouse=True)
def _a_secret(monkeypatch):
    monkeypatch.setenv("WAREHOUSE_TOKEN", SECRET)
    monkeypatch.setattr(secrets, "_known", secrets.KnownSecrets())


def leaks(provider, *folders):
    files = [path for folder in folders for path in Path(folder).rglob("*") if path.is_file()]
    places = {str(path): path.read_bytes().decode("latin-1") for path in files}
    places["the model"] = "".join(str(seen.body) for seen in provider.seen)
    return [place for place, text in places.items() if any(piece in text for piece in PIECES)]


@pytest.mark.parametrize(
    "source",
    [
        "print(token)",
        "for letter in token: print(letter, end='', flush=True)",
        "raise ValueError('x' * 280 + token)",
        "print(('x' * 977 + token) * 300)",
        "!printenv WAREHOUSE_TOKEN",
        "import pandas as pd; pd.DataFrame({'value': ['y' * 28 + token]})",
        "from IPython.display import HTML, JSON; display(HTML(token), JSON({token: [token]}))",
        "copy = {'headers': [token]}",
    ],
)
def test_what_code_puts_out_reaches_neither_model_nor_store_nor_export(agent, provider, source):
    provider.play(code(source), "Done.")
    run = agent(namespace={"token": SECRET}).run("Go.")
    for kind in ("ipynb", "html", "md", "json"):
        run.export(f"run.{kind}")
    assert run.status == "done" and leaks(provider, ".") == []


def test_requests_instructions_steering_notes_and_tools_are_masked_too(agent, provider):
    @tool
    def login() -> str:
        return SECRET

    Path("AGENTS.md").write_text(f"Use {SECRET}.")
    provider.play(call("login"), call("login"), Refusal(401, f"Wrong key {SECRET}"))
    made = agent(tools=[login], approval="risky", instructions=f"Or {SECRET}.")
    run = made.run(f"Log in with {SECRET}.")
    run.deny(f"Not with {SECRET}.")
    run.steer(f"Try {SECRET}.")
    assert leaks(provider, ".jazz") == []
    made.resume(run).approve()
    assert made.resume(run).status == "failed" and leaks(provider, ".jazz") == []


def test_cells_and_interpolated_values_are_masked(kernel, provider):
    kernel.run(f"url = 'postgresql://app:{SECRET}@db/shop'")
    cell = kernel.run("%%agent\nLook at {url}.")
    assert "postgresql://app:[masked]@db/shop" in provider.seen[0].text
    assert leaks(provider, ".") == [] and PIECES[0] not in str(cell.messages[2:])


def test_a_secret_that_the_code_itself_loads_is_masked_at_once(monkeypatch):
    monkeypatch.setenv("LATE_API_KEY", "")
    source = "import os; os.environ['LATE_API_KEY'] = 'ab' * 9; print('ab' * 9)"
    assert told(source) == ["[masked LATE_API_KEY]"]


def test_a_variable_that_vanishes_while_the_environment_is_read_breaks_nothing(monkeypatch):
    listed = type(os.environ).__iter__
    monkeypatch.setattr(type(os.environ), "__iter__", lambda environ: iter([*listed(environ), "JUST_REMOVED"]))
    monkeypatch.setenv("NEW_TOKEN", "tok-4f9a81c2e7d05b36")
    assert "4f9a" not in told("print('tok-4f9a' + '81c2e7d05b36')")[0]


PASSWORD = "Vt7!kq2-Rm9x"
ENV_FILE = f"DB_HOST=old\nDB_PASSWORD={PASSWORD}\n"


def stored():
    """All the bytes of the store. Without zeros, ASCII reads the same in UTF-8, UTF-16 and UTF-32."""
    files = (path for path in Path(".jazz").rglob("*") if path.is_file())
    return b"".join(path.read_bytes() for path in files).replace(b"\0", b"").decode("latin-1")


def test_a_secret_in_every_input_reaches_no_output(kernel, provider):
    inputs = "cell keyword url output error variable setting attribute environment prompt spelled instructions"
    inputs += " agents_file env_file yaml ini json command tool tool_error provider"
    planted = {name: f"Pl4nt{number:02}x9Qz" for number, name in enumerate(inputs.split())}
    for name, text in {
        "AGENTS.md": "Connect with password={agents_file} to the replica.",
        ".env": "DB_HOST=old\nDB_PASSWORD={env_file}\n",
        "config.yaml": "db:\n  user: app\n  password: {yaml}\n",
        "app.ini": "[db]\npassword = {ini}\n",
        "app.json": '{{"api_key": "{json}"}}',
        "run.sh": "load --token {command} --all",
        "vault": "{variable} {setting} {attribute} {environment} {spelled} {output} {error} {tool} {tool_error}",
    }.items():
        Path(name).write_text(text.format(**planted))
    cells = [
        f"DB_PASSWORD = '{planted['cell']}'",
        f"pair = list(dict(user='app', password='{planted['keyword']}').values())",
        f"address = 'postgresql://app:{planted['url']}@db/shop'",
        "import os, types; vault = lambda number: open('vault').read().split()[number]",
        "api_token = vault(0); settings = {'db': {'password': vault(1)}}; smtp_password = vault(4)",
        "options = types.SimpleNamespace(client_secret=vault(2)); os.environ['PLANTED_TOKEN'] = vault(3)",
        "print({'secret': vault(5)}); raise ValueError(f'refused: password={vault(6)}')",
        "def account(): return {'password': vault(7)}\ndef login(): raise OSError(f'bad api_key={vault(8)}')",
    ]
    for cell in cells:
        kernel.run(cell)
    provider.play(
        code("print(DB_PASSWORD, pair, address.split(':')[2], api_token, settings['db']['password'])"),
        code("copies = [options.client_secret, os.environ['PLANTED_TOKEN']]; copies"),
        call("read_cell", number=7),
        code("!cat .env run.sh app.ini app.json"),
        code("import yaml; config = yaml.safe_load(open('config.yaml'))\nprint(*config['db'].values())"),
        code("import configparser; ini = configparser.ConfigParser(); ini.read('app.ini'); ini['db']['password']"),
        code("import json; from IPython.display import JSON; JSON(json.load(open('app.json')))"),
        code("lines = open('.env').readlines(); open('.env', 'w').write(''.join(['DB_HOST=new\\n', *lines[1:]]))"),
        call("account"),
        call("login"),
        Refusal(401, f"Wrong api_key={planted['provider']}"),
    )
    flags = f"--tools account,login --instructions 'Use token={planted['instructions']}'"
    shown = [kernel.run(f"%%agent {flags}\nLog in with password {planted['prompt']} or {{smtp_password}}.")]
    shown += [kernel.run(f"%agent export run.{kind}") for kind in ("ipynb", "html", "md", "json")]
    kernel.run("del os.environ['PLANTED_TOKEN']")
    outputs = {
        "the model": "".join(str(seen.body) for seen in provider.seen),
        "the store": stored(),
        "the front end": str([each for cell in shown for each in cell.messages if each["msg_type"] != "execute_input"]),
        **{path.name: path.read_text() for path in Path().glob("run.*") if path.suffix != ".sh"},
    }
    assert len(provider.seen) == 11 and len(outputs) == 7 and "refused: password=[masked]" in provider.seen[3].text
    assert [(name, place) for name in planted for place in outputs if planted[name] in outputs[place]] == []
    assert Path(".env").read_text() == f"DB_HOST=new\nDB_PASSWORD={planted['env_file']}\n"


@pytest.mark.parametrize(
    ("name", "value", "source"),
    [
        ("db_password", PASSWORD, "print(db_password)"),
        ("config", {"db": [{"passwd": PASSWORD}]}, "for each in config['db'][0].values(): print(each)"),
        ("args", SimpleNamespace(api_key=PASSWORD), "args.api_key"),
        ("login", make_dataclass("Login", ["password"], slots=True)(PASSWORD), "login.password"),
        ("Config", type("Config", (), {"PASSWORD": PASSWORD}), "Config.PASSWORD"),
        ("box", ipywidgets.Password(PASSWORD), "box.value"),
        ("auth", ("app", PASSWORD), "auth[1]"),
        ("headers", {"Authorization": f"Bearer {PASSWORD}"}, "headers['Authorization'].split()[1]"),
        ("dsn", f"host=db password={PASSWORD}", "dsn.split('=')[-1]"),
        pytest.param("text", ENV_FILE, "copy = text.split('=')[-1].strip(); copy", id="text"),
    ],
)
def test_a_secret_that_a_variable_holds_is_masked_when_it_is_printed_bare(name, value, source):
    (result,) = told(source, namespace={name: value})
    assert "[masked]" in result and PASSWORD not in result + stored()


def test_a_key_whose_only_label_is_that_of_its_dict_is_masked_when_it_is_printed_bare():
    assert told("print(api_keys['maps'])", namespace={"api_keys": {"maps": "Zq8vX2mLr7TkP4wd"}}) == ["[masked]"]


def test_a_setting_that_was_printed_is_masked_from_then_on():
    Path("notes").write_text(ENV_FILE)
    assert told("!cat notes", "!cut -d= -f2 notes")[1].split() == ["old", "[masked]"]


@pytest.mark.parametrize(
    "source",
    [
        "import yaml; print(yaml.safe_load(open('app.yaml'))['db']['password'])",
        "import yaml\nfor key, value in yaml.safe_load(path.open())['db'].items(): print(value)",
        "import json; int(json.load(open('app.json'))['db']['password'])",
        "!cut -d= -f2 .env|tail -1",
        "import shop_settings; print(shop_settings.SECRET_KEY)",
    ],
)
def test_a_secret_from_a_file_of_settings_is_masked_when_it_is_printed_bare(source, monkeypatch):
    Path(".env").write_text(ENV_FILE)
    Path("app.yaml").write_text(f"db:\n  password: {PASSWORD}\n")
    Path("app.json").write_text(f'{{\n  "db": {{"password": "{PASSWORD}"}}\n}}')
    Path("shop_settings.py").write_text(f"SECRET_KEY = '{PASSWORD}'")
    monkeypatch.syspath_prepend(Path.cwd())
    (result,) = told(source, namespace={"path": Path("app.yaml")})
    assert "[masked]" in result and PASSWORD not in result + stored()


@pytest.mark.parametrize(
    ("name", "text"),
    [("pod.yaml", "- name: DB_PASSWORD\n  value: §\n"), ("main.tf", 'variable "password" {\n  default = "§"\n}\n')],
)
@pytest.mark.parametrize("source", ["!grep -rni -A1 password .", "for each in enumerate(open('@')): print(*each)"])
def test_a_value_on_the_line_after_its_label_is_masked_among_numbered_lines(name, text, source):
    Path(name).write_text(text.replace("§", PASSWORD))
    (result,) = told(source.replace("@", name))
    assert "[masked]" in result and PASSWORD not in result + stored()


@pytest.mark.parametrize("show", ["print(line, end='')", "print(number, line)", "[print(c, end='') for c in line]"])
def test_a_value_is_masked_by_a_label_that_an_earlier_print_wrote(show):
    Path("pod.txt").write_text("env:\n- name: DB_PASSWORD\n  value: Zk81-qPw7xx\n- name: REGION\n  value: eu-west-1\n")
    (said,) = told(f"for number, line in enumerate(open('pod.txt'), 1):\n    {show}")
    assert "value: [masked]\n" in said and "Zk81" not in said and "value: eu-west-1" in said


def test_a_setting_that_comes_letter_by_letter_is_masked_whole():
    Path("notes").write_text(ENV_FILE)
    source = "for letter in open('notes').read(): print(letter, end='', flush=True)"
    assert told(source) == ["DB_HOST=old\nDB_PASSWORD=[masked]"]


def test_a_password_that_is_a_word_is_masked_only_in_its_place(monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    namespace = {"config": {"host": "postgres", "password": "postgres"}}
    run = play(py("url = 'postgresql://app:postgres@postgres/shop'; print(config, url)"), namespace=namespace)
    assert results(run) == ["{'host': 'postgres', 'password': '[masked]'} postgresql://app:[masked]@postgres/shop"]
    assert not run._handle.state.run_changes.unsaved


LOG = [
    "login failed: user=ann password=invalid",
    'retry with password="hunter22" token=a1b2c3d4e5f6a7',
    "password=Wr0ngOne1 was refused",
    "cannot reach postgresql://app:s3cret99@db/shop",
]


@pytest.mark.parametrize("make", [list, "\n".join, lambda lines: pd.DataFrame({"line": lines})])
def test_a_log_that_mentions_passwords_is_saved_restored_and_undone(make):
    def run_all():
        namespace = {"logs": make(LOG)}
        model = ScriptedModel([py("print(logs); logs = logs[:-1]"), "Done."])
        agent = Agent(model=model, namespace=namespace, approval="never")
        return agent, agent.run("Go.", name="job"), namespace

    run_all()
    agent, run, namespace = run_all()
    assert len(namespace["logs"]) == len(make(LOG)) - 1
    agent.undo(run)
    assert str(namespace["logs"]) == str(make(LOG))


TOKENS = [f"a1b2c3d4e5f6a7b8{number:02}" for number in range(20)]


@pytest.mark.parametrize(
    ("make", "source"),
    [
        (lambda: pd.DataFrame({"token": TOKENS}), "row = data.iloc[0].to_dict(); data['n'] = 1; print(data)"),
        (lambda: [{"token": each} for each in TOKENS], "for row in data: row['n'] = 1\nprint(len(data))"),
        (TOKENS.copy, "for token in data: pass\ndata.reverse(); print(data)"),
    ],
)
def test_a_token_that_was_taken_from_the_users_data_is_no_secret(make, source):
    def run_all():
        namespace = {"data": make()}
        run = Agent(model=ScriptedModel([py(source), "Done."]), namespace=namespace, approval="never").run(
            "Go.", name="a"
        )
        return results(run)[0], str(namespace["data"])

    first = run_all()
    assert run_all() == first and "[masked]" not in first[0]


@pytest.mark.parametrize("about", ["auth-7d9f8b6c5-x2k4q", ("node-3", "auth-7d9f8b6c5-x2k4q"), (503, "us-east-1")])
def test_what_a_variable_says_of_a_service_called_auth_is_shown_and_restored(about):
    for _ in range(2):
        namespace = {"pods": {"auth": about}}
        model = ScriptedModel([py("pods['cart'] = 'cart-1'; print(pods['auth'])"), "Done."])
        run = Agent(model=model, namespace=namespace, approval="never").run("Go.", name="a")
        assert results(run)[0].endswith(str(about)) and namespace["pods"] == {"auth": about, "cart": "cart-1"}


def test_a_token_beside_a_column_of_that_name_is_still_a_secret():
    namespace = {"data": pd.DataFrame({"token": TOKENS}), "token": "Zq8vX2mLr7TkP4wd"}
    assert told("print(token)", namespace=namespace) == ["[masked]"]


def test_a_log_that_was_typed_in_a_cell_can_be_saved(kernel, provider):
    kernel.run(f"logs = {LOG}")
    provider.play(code("kept = logs[:]"), "Done.")
    kernel.run("%%agent\nGo.")
    assert "s3cret99" not in provider.seen[0].text
    assert len(list(Path(".jazz").rglob("*.snapshot"))) == 1


@pytest.mark.parametrize("approval", ["never", "risky", "irreversible"])
@pytest.mark.parametrize(
    "source",
    [
        "open('.env', 'w').write('DB_HOST=new\\nDB_PASSWORD=[masked]\\n')",
        "%%writefile .env\nDB_PASSWORD=[masked]",
        "config = {'host': 'new', 'password': '[masked]'}",
        "import os; os.environ['WAREHOUSE_TOKEN'] = '[masked WAREHOUSE_TOKEN]'",
    ],
)
def test_a_mask_is_never_written_over_a_secret(source, approval):
    Path(".env").write_text(ENV_FILE)
    namespace = {"config": {"password": PASSWORD}}
    (result,) = told(source, namespace=namespace, approval=approval)
    assert result.startswith("Not run: this call holds the text [masked")
    assert (Path(".env").read_text(), os.environ["WAREHOUSE_TOKEN"]) == (ENV_FILE, SECRET)
    assert namespace["config"] == {"password": PASSWORD}


def test_a_mask_is_given_only_to_a_tool_that_reads():
    @tool(risk="low")
    def save(settings: dict[str, str]) -> str:
        return "saved"

    @tool(risk="read_only")
    def look_up(text: str) -> str:
        return "found"

    calls = ("save", {"settings": {"password": "[masked]"}}), ("look_up", {"text": "[masked]"})
    refused, found = results(play(*calls, tools=[save, look_up]))
    assert refused.startswith("Not run") and found == "found"


def test_no_cell_of_code_is_handed_over_with_a_mask(kernel, provider):
    provider.play(call("add_cell", source="DB_PASSWORD = '[masked]'"), "Done.")
    kernel.run("%%agent\nWrite a cell.")
    assert "Not run: this call holds the text [masked]" in provider.seen[1].text


def test_a_secret_that_the_model_repeats_is_masked_and_its_call_does_not_run():
    namespace = {"db_password": PASSWORD}
    model = ScriptedModel([py(f"is_same = db_password == '{PASSWORD}'"), f"It is {PASSWORD}, for 4,711 users."])
    run = Agent(model=model, namespace=namespace, approval="never").run("Go.")
    assert results(run)[0].startswith("Not run") and "is_same" not in namespace
    assert run.answer == "It is [masked], for 4,711 users." and run.untraced == ["4,711"] and PASSWORD not in stored()


def test_a_password_that_the_model_made_up_stays_in_its_code():
    namespace = {}
    told("password = 'Test-1234x'", "is_same = password == 'Test-1234x'", namespace=namespace)
    assert namespace["is_same"]


def test_a_secret_that_is_loaded_after_many_prints_is_masked():
    Path("vault").write_text(PASSWORD)
    (result,) = told("for n in range(300): print(n)\npassword = open('vault').read()\nprint(password)")
    assert result.endswith("299\n[masked]")


def test_many_prints_keep_their_order_among_other_outputs():
    source = "import sys\nfor n in range(400): print(n, file=sys.stderr if n == 350 else None)\n'last'"
    assert told(source)[0].split() == [*map(str, range(400)), "'last'"]


FILES = {
    "app.toml": "db = { port = 1, password = '''\n§''' }",
    "app.yml": "env: [{value: '§', name: DB_PASSWORD}]",
    "app.json": '{"rows": [' + "1, " * 20_000 + '1], "db": {"Passwort": "§"}}',
    "my.cnf": "[client]\npassword='§'\n",
    ".env.prod": "export DB_PASSWORD='§'\n",
    ".env.production.local": "DB_PASSWORD=§\n",
    ".pgpass": "db:6543:shop:etl:§\n",
    ".netrc": "machine db\n  password §\n  login etl\n",
    ".git-credentials": "https://etl:§@git.example.org\n",
    "db_password": "§\n",
    "env.sh": "export DB_PASSWORD='§'\n",
    "config.py": "DB_PASSWORD = '§'\n",
    ".s3cfg": "[default]\nsecret_key = §\n",
    "login.txt": "user: etl\npassword: §\n",
    "rootkey.csv": "AWSAccessKeyId=K1\nAWSSecretKey=§\n",
    "secrets/shop": "§",
    "accessKeys.csv": "Access key ID,Secret access key\nK1,§\n",
}


@pytest.mark.parametrize(("name", "text"), FILES.items(), ids=FILES)
@pytest.mark.parametrize(("encoding", "is_by_shell"), [("utf-8", False), ("utf-16", False), ("utf-8", True)])
def test_a_file_of_secrets_is_learned_however_its_path_was_built(name, text, encoding, is_by_shell):
    Path("conf", name).parent.mkdir(parents=True)
    Path("conf", name).write_text(text.replace("§", PASSWORD), encoding)
    source = f"name = {name[::-1]!r}[::-1]\n"
    if is_by_shell:
        source += "import subprocess; subprocess.run(f'cd conf && grep -o Vt7......... {name}', shell=True).returncode"
    else:
        source += f"import re; re.search('Vt7.{{9}}', open('conf/' + name, encoding={encoding!r}).read())[0]"
    (result,) = told(source)
    assert "[masked]" in result and PASSWORD not in result + stored()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
@pytest.mark.parametrize("source", ["!cat .env", "open('.env', 'rb').read()"])
def test_a_file_in_a_wide_encoding_is_masked_when_it_is_printed_as_bytes(encoding, source):
    Path(".env").write_text(ENV_FILE, encoding)
    (result,) = told(source)
    assert "[masked]" in result and PASSWORD not in (result + stored()).replace("\\x00", "")


LOGINS = [{"user": f"u{number}", "password": f"Vt7!kq{number}-Rm9x"} for number in range(2_000)]


def database(connect, *arguments):
    connection = connect(*arguments)
    connection.execute("create table users (name text, password text)")
    connection.executemany("insert into users values (?, ?)", [tuple(row.values()) for row in LOGINS[:20]])
    connection.commit()
    return connection


def engine():
    made = sqlalchemy.create_engine("sqlite://")
    pd.DataFrame(LOGINS[:20]).to_sql("users", made)
    return made


@pytest.mark.parametrize(
    ("make", "source"),
    [
        (engine, "users.connect().exec_driver_sql('select * from users').all()"),
        (lambda: pd.DataFrame(LOGINS), "display(users.tail()); users.sample(3).to_dict('list')"),
        (lambda: pd.DataFrame(LOGINS), "users.T"),
        (lambda: pd.DataFrame(LOGINS).set_index("password"), "users"),
        (lambda: pd.DataFrame(LOGINS).rename(columns={"password": "pwd"}).to_records(), "users[:3]"),
        (lambda: pl.DataFrame(LOGINS), "users.tail().rows()"),
        (lambda: pl.DataFrame(LOGINS).to_arrow(), "users.slice(1500, 2).to_pydict()"),
        (LOGINS.copy, "for row in users: print(*row.values())"),
        (lambda: database(sqlite3.connect, ":memory:"), "users.execute('select * from users').fetchall()"),
        (lambda: database(duckdb.connect), "users.execute('select * from users').fetchall()"),
        (
            lambda: database(sqlite3.connect, "shop.db").close(),
            "import sqlite3; sqlite3.connect('shop.db').execute('select * from users').fetchall()",
        ),
        (lambda: pd.DataFrame(LOGINS).to_csv("users.csv"), "import polars; polars.read_csv('users' + '.csv').rows()"),
        (lambda: pd.DataFrame(LOGINS).rename(columns={"password": "pass"}), "users.values[:3]"),
        (lambda: pd.DataFrame(LOGINS).to_parquet("u.parquet"), "import pandas; pandas.read_parquet('u.parquet').T"),
        (
            lambda: pd.DataFrame(LOGINS).to_parquet("u.parquet"),
            "import polars; polars.read_parquet('u' + '.parquet').glimpse()",
        ),
        (
            lambda: pd.DataFrame(LOGINS).to_parquet("u.parquet"),
            """import duckdb; duckdb.sql("from '*.parquet' limit 3").fetchall()""",
        ),
        (
            lambda: pd.DataFrame(LOGINS).to_feather("u.feather"),
            "import pandas; pandas.read_feather('u.feather').values",
        ),
        (lambda: pd.DataFrame(LOGINS[:9]).to_excel("u.xlsx"), "import pandas; pandas.read_excel('u.xlsx').values"),
        (lambda: pd.DataFrame(LOGINS).to_csv("u.csv.gz"), "import pandas; pandas.read_csv('u.csv.gz').values"),
        (
            lambda: pd.DataFrame(LOGINS).to_json("u.jsonl", orient="records", lines=True),
            "import pandas; pandas.read_json('u.jsonl', lines=True).values",
        ),
        (
            lambda: database(sqlite3.connect, "shop.db").close(),
            "import subprocess, sys\n"
            """code = "import sqlite3; print(*sqlite3.connect('shop.db').execute('select * from users'))"\n"""
            "subprocess.check_output([sys.executable, '-c', code])",
        ),
        (
            lambda: database(sqlite3.connect, "shop.db").close(),
            "import sqlalchemy; connection = sqlalchemy.create_engine('sqlite:///shop.db').connect()\n"
            "connection.exec_driver_sql('select * from users').all()",
        ),
        (lambda: pd.DataFrame(LOGINS).to_csv("users"), "!cat users"),
        (lambda: pd.DataFrame(LOGINS).to_parquet("users"), "import pandas; pandas.read_parquet('users')"),
    ],
)
def test_a_column_of_secrets_is_masked_however_it_is_shown(make, source):
    (result,) = told(source, namespace={"users": make()})
    assert "[masked]" in result and "Vt7!" not in result + stored()


@pytest.mark.parametrize("heading", ["Palavra-passe", "Κωδικός πρόσβασης", "رمز عبور", "पासवर्ड", "รหัสผ่าน"])
def test_a_password_is_known_by_its_heading_in_other_languages(heading):
    assert PASSWORD not in secrets.mask(f"{heading}: {PASSWORD}")
    (result,) = told("users.values", namespace={"users": pd.DataFrame({heading: [PASSWORD]})})
    assert "[masked]" in result and PASSWORD not in result + stored()


def test_cells_that_start_with_the_same_words_are_all_masked():
    keys = ["warehouse_service_4f9a81c2", "warehouse_service_e7d05b36_old", "warehouse_service_e7d05b36"]
    source = "print(*users.api_key, 'warehouse_service_name')"
    namespace = {"users": pd.DataFrame({"api_key": keys})}
    assert told(source, namespace=namespace) == ["[masked] [masked] [masked] warehouse_service_name"]


@pytest.mark.parametrize("command", ["!grep -rh . conf", "!find -name 'db_*' | xargs cat"])
def test_a_secret_in_a_folder_that_a_command_searches_is_masked(command):
    Path("conf/prod").mkdir(parents=True)
    Path("conf/prod/db_password").write_text(PASSWORD)
    assert told(command) == ["[masked]"]


@pytest.mark.parametrize(
    ("path", "text", "name"),
    [
        ("secrets/db_host", "§", "pgprod01"),
        ("secrets/database", "§", "pg-prod-01.internal"),
        ("values.yaml", "auth:\n  existingSecret: §\n", "pg-auth-prod1"),
        ("certificates.csv", "secret,days_left\n§,3\n", "tls-cert-2024"),
    ],
)
def test_the_name_of_a_host_or_of_a_kubernetes_secret_can_still_be_used(path, text, name):
    Path("secrets").mkdir()
    Path(path).write_text(text.replace("§", name))
    namespace = {"certificates": pd.DataFrame({"secret": [name]})} if path.endswith(".csv") else {}
    assert told(f"print(open({path!r}).read())", f"print({name!r})", namespace=namespace)[1] == name


@pytest.mark.parametrize(
    "source",
    [
        "x = open('.env').read().split('=')[-1]",
        "import csv; x = list(csv.reader(open('users.csv')))[1]",
        "import os; x = os.environ['SHOP_PASSWORD']",
    ],
)
def test_a_restored_variable_keeps_its_secret_in_a_kernel_that_never_saw_the_source(source, monkeypatch):
    Path(".env").write_text(ENV_FILE)
    Path("users.csv").write_text(f"user,password\nann,{PASSWORD}\n")
    if "environ" in source:
        monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
    model = ScriptedModel([py(source), py("open('out', 'w').close()"), py("print(x)"), "Done."])
    Agent(model=model, namespace={}, approval="risky").run("Go.", name="job").approve()
    monkeypatch.delenv("SHOP_PASSWORD", raising=False)
    monkeypatch.setattr(secrets, "_known", secrets.KnownSecrets())
    run = Agent(model=model, namespace={}, approval="risky").resume("job")
    assert "[masked]" in results(run)[-1] and PASSWORD not in stored()


def test_a_star_in_a_query_names_no_files():
    Path("db_password").write_text(PASSWORD)
    told("query = 'select * from users'")
    assert secrets.mask(PASSWORD) == PASSWORD


def test_the_model_may_look_for_common_passwords_in_a_column():
    namespace = {"users": pd.DataFrame({"password": ["qwerty123", PASSWORD]})}
    assert told("int(users.password.isin(['qwerty123']).sum())", namespace=namespace) == ["1"]


def test_a_frame_with_a_column_of_secrets_is_restored_and_undone_in_another_kernel():
    def run_all():
        namespace = {"users": pd.DataFrame(LOGINS)}
        model = ScriptedModel([py("users['size'] = users.password.str.len()"), "Done."])
        agent = Agent(model=model, namespace=namespace, approval="never")
        return agent, agent.run("Go.", name="job"), namespace

    first = run_all()[1]
    agent, run, namespace = run_all()
    assert run.id == first.id and namespace["users"].loc[0].tolist() == ["u0", "Vt7!kq0-Rm9x", 12]
    agent.undo(run)
    assert namespace["users"].equals(pd.DataFrame(LOGINS)) and "Vt7!" not in stored()


def test_a_snapshot_hides_even_a_secret_that_nobody_recognized():
    told("words = ['quite' + 'ordinary']", namespace={})
    assert list(Path(".jazz").rglob("*.snapshot")) and "quiteordinary" not in stored()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32-be"])
def test_undo_restores_a_file_with_a_secret_and_loses_none_that_was_added(encoding):
    Path(".env").write_text(ENV_FILE, encoding)
    agent = Agent(model=ScriptedModel([py("open('.env', 'w').close()"), "Done."]), namespace={}, approval="never")
    run = agent.run("Go.")
    Path(".env").write_text(mine := "HOST=mine\nAPI_KEY=Zq8vX2mLr7TkP4wd\n", encoding)
    (encrypted,) = agent.undo(run, force=True).encrypted
    assert Path(".env").read_text(encoding) == ENV_FILE and read_replaced(encrypted).decode(encoding) == mine
    assert Path(encrypted).with_suffix("").read_text() == "HOST=mine\nAPI_KEY=[masked]\n"
    assert PASSWORD not in stored() and "Zq8vX2mLr7TkP4wd" not in stored()


@pytest.mark.parametrize("later", [{"db_password": PASSWORD}, {"password": "sunshine"}, pd.DataFrame(LOGINS), [SECRET]])
def test_a_forced_undo_puts_a_value_with_a_secret_aside_encrypted(later, monkeypatch):
    namespace = {"config": {}}
    agent = Agent(model=ScriptedModel([py("config['port'] = 1"), "Done."]), namespace=namespace, approval="never")
    run = agent.run("Go.")
    namespace["config"] = later
    (encrypted,) = agent.undo(run, force=True).encrypted
    assert str(pickle.loads(read_replaced(encrypted))) == str(later)
    assert not [secret for secret in ("Vt7!", "sunshine", SECRET) if secret in stored()]
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("other").absolute()))
    with pytest.raises(OSError, match="another user"):
        read_replaced(encrypted)


def test_a_file_that_is_named_after_a_secret_is_named_by_undo_without_it():
    model = ScriptedModel([py("open(token + '.txt', 'w').close()"), "Done."])
    agent = Agent(model=model, namespace={"token": SECRET}, approval="never")
    undone = agent.undo(agent.run("Go."))
    assert "its name holds a secret" in undone.remaining[0] and not undone.removed and SECRET not in stored()
