from itertools import product

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jazz_nb import masking
from jazz_nb.masking import Masker, names, write_back

mask = Masker({})

PASSWORDS = ["Zq8vX2mLr7TkP4wd", "hunter2", "swordfish", "S3cr3t!pa$$", "correct-horse-battery"]
# Each takes any password in the place of `§`.
PLACES = [
    "DB_PASSWORD=§",
    "HOST=db\nDB_PASSWORD=§\nPORT=5432\n",
    "HOST=db\r\nDB_PASSWORD=§\r\n",
    "export PGPASSWORD='§'",
    'SMTP_PASS="§"  # rotated in May',
    "DB_PASSWORD_PROD=§ # rotated",
    "# JWT_SECRET=§",
    "%env DB_PASSWORD=§",
    "GITHUB_TOKEN=§",
    "SNOWFLAKE_PWD=§",
    "PASSWORD_DB=§",
    "spring.datasource.password=§",
    "db:\n  user: app\n  password: §\n  port: 5432\n",
    "    environment:\n      - POSTGRES_PASSWORD=§\n",
    "clientSecret: '§'",
    '{"name": "DB_PASSWORD", "value": "§"}',
    "[db]\nuser = app\npassword = §\n",
    "aws_secret_access_key = §",
    'password = "§"',
    '{"user":"app","password":"§","port":1}',
    "{'api_key': '§'}",
    '"{\\"password\\": \\"§\\"}"',
    "'HOST=db\\nDB_PASSWORD=§\\nPORT=1\\n'",
    "['HOST=db\\n', 'API_KEY=§\\n']",
    "DB_PASSWORD: str = '§'",
    "self._password = b'§'",
    'PASSWORD = """§"""',
    "connect(host='db', password='§', port=1)",
    "connect(\n    passwd='§',\n)",
    "Settings(secret_key=SecretStr('§'))",
    'os.environ["OPENAI_API_KEY"] = "§"',
    "requests.get(url, auth=('app', '§'))",
    "X-Api-Key: §",
    "curl -H 'X-Auth-Token: §' https://example.org",
    "curl -u app:§ https://example.org",
    "tool --password § --verbose",
    "tool --api-key=§ --verbose",
    'port 6379\nrequirepass §\nmasterauth "§"\n',
    "redis.conf:12:requirepass §",
    "redis-server --requirepass § --port 6379",
    "mysql -u root -p§ shop",
    "PGPASSWORD=§ psql -h db",
    "host=db password=§ dbname=shop",
    "Server=db;Uid=app;Pwd=§;Encrypt=yes",
    "postgresql://app:§@db/shop",
    "DSN=app:§@tcp(db1:3306)/shop",
    "./.env:3:DSN=app:§@unix(/run/mysql.sock)/shop",
    'sql.Open("mysql", "mysql://app:§@tcp(db1:3306)/shop")',
    "https://example.org/v1?api_key=§&page=2",
    "CREATE USER app WITH PASSWORD '§';",
    "<password>§</password>",
    "{&#x27;password&#x27;: &#x27;§&#x27;}",
    "./.env:3:DB_PASSWORD=§",
    "İİİ 密码 password: §",
    "user, password = 'app', '§'",
    "password = os.environ.get('DB_PASSWORD') or '§'",
    "parser.add_argument('--password', default='§')",
    "password: str = Field(default='§')",
    "server.login(sender, '§')",
    "- **Password**: `§`",
    'DB_PASSWORD = ("§")',
    '{"Name":"/prod/db/password","Type":"SecureString","Value":"§","Version":3}',
    '"{\\"name\\": \\"api_key\\", \\"type\\": \\"text\\", \\"value\\": \\"§\\"}"',
    "{'ParameterKey': 'DbPassword', 'ParameterValue': '§'}",
    '{"adminPassword": {"type": "secureString", "value": "§"}, "host": {"value": "db-1.shop"}}',
    '{"adminPassword": {"note": "' + "long " * 50 + '", "value": "§"}}',
    'variable "db_password" { default = "§" }',
    "field('DB_PASSWORD', value='§')",
    "Variable(name='DB_PASSWORD',\n    value='§')",
    "INFO read password: |\n  §",
    "'env:\\n- name: DB_PASSWORD\\n  value: §\\n'",
    "['- name: DB_PASSWORD\\n', '  value: §\\n']",
    " - name: DB_PASSWORD\n-  value: §\n+  value: §\n - name: HOST\n   value: db-1.shop",
    "etl:§@db.internal:5432/shop",
    "dsn = 'etl:§@10.0.0.7/shop'",
    "odbc_connect=UID%3Dapp%3BPWD%3D§%3BEncrypt%3Dyes",
    "db:5432:shop:etl:§",
    "machine db\n  login etl\n  password §",
    *(
        "Passwort: §",
        "Datenbankkennwort=§",
        "CONTRASEÑA=§",
        "Mot de passe : §",
        "{'motDePasse': '§'}",
        "senha_bd = '§'",
    ),
    *("wachtwoord: §", "Hasło: §", "Пароль: §", "数据库密码\uff1a§", "パスワード: §", "비밀번호: §"),
    *("b'Contrase\\xf1a: §\\r\\n'", "b'L\\xc3\\x96SENORD=§'", "Contrase\ufffda: §", "user,pwd\nann,§"),
    'user,password,note\r\nann,§,"a, b"\r\nbob,"§",\r\n',
    "Access key ID;Secret access key\nK1;§",
    "| user | api_key |\n|---|---|\n| ann | § |\n\n| a | b |\n| c | d |",
    " name | password\n------+------\n ann  | §\n(1 row)",
    "│ user ┆ password │\n│ ---  ┆ ---      │\n│ str  ┆ str      │\n╞══╪══╡\n│ ann  ┆ § │",
    "NAME   PASSWORD\nann    §",
]
# In these the value is on a later line than its label.
APART = [
    "env:\n- name: DB_PASSWORD\n  value: §\n- name: HOST\n  value: db-1.shop",
    "    - name: API_KEY  # of the shop\n      value: '§'",
    "- name: DB_PASSWORD\n  value: >-\n    §",
    '{\n  "Name": "/prod/db/password",\n  "Type": "SecureString",\n  "Value": "§",\n  "Version": 3\n}',
    'variable "db_password" {\n  description = "Its default: none"\n  type        = string\n\n  default     = "§"\n}',
    "<property>\n  <name>db.password</name>\n  <value>§</value>\n</property>",
    "password:\n  value: §\nhost:\n  value: db-1.shop",
    "db:\n  password:\n    §\n  host:\n    db-1.shop",
    "password: |\n  §\nport: 1",
    'DB_PASSWORD = (\n    "§"\n)\nHOST = (\n    "db-1.shop"\n)',
    "SECRET_KEY: str = (  # rotated\n    '§'\n    '§'\n)",
    "DB_PASSWORD = \\\n    '§'",
    'const apiKey =\n  "§";',
]
MARGINS = [
    "{line}",
    "{n}{sign}{line}",
    "k8s/app-1.yaml{sign}{n}{sign}{line}",
    "./app.yaml{sign}{line}",
    "{n:6}\t{line}",
]
MARGINS += ["manifest{sign}{n}{sign}{line}", "{n} {line}", "{n:>3}: {line}", "{n:>4} | {line}", "+{line}", "{line}\r"]


def with_margins(text, margin):
    lines = enumerate(text.split("\n"), 8)
    return "\n".join(margin.format(n=n, line=line, sign=":" if "pass" in line.lower() else "-") for n, line in lines)


# These take only a value that is no word.
LOOSE_PLACES = [
    "STRIPE_KEY=§",
    "AccountName=shop;AccountKey=§;EndpointSuffix=core",
    "token: §",
    "Parola: §",
    "user,pass\nann,§\nbob,ok",
    "Das Passwort ist §.",
    "{'user': ['ann', 'bob'], 'password': ['§', '§']}",
    "{'password': {0: '§', 1: '§'}, 'n': {0: 'abc123'}}",
    "Total:\n0    §\n1    §\nName: password, dtype: str",
    "密码是§。",
    "pwd = '§'",
    "Authorization: Bearer §",
    "Authorization: Basic §",
    "{'Authorization': 'Token §'}",
    "os.environ.setdefault('DB_PASSWORD', '§')",
    "dict_items([('user', 'app'), ('password', '§')])",
    "user        app\npassword    §\ndtype: object",
    "Log in as app. The password is §.",
    "<th>password</th>\n  <td>§</td>",
    "[['A', '1'], ['DB_PASSWORD', '§']]",
    "password -> §",
    "machine db login app password §",
    "https://example.org/maps?key=§&q=1",
    "{'password': '§",
    "PWD = '§'",
    "USER=app\nPASS=§\n",
    "Driver={SQL Server};UID=app;PWD={§}",
    "**Password:** §",
    "| password | § |",
    "The API key is §",
    "Secret access key: §",
    "wandb.login(key='§')",
    "API_KEYS = {'maps': '§'}",
    "api_keys = ['§']",
    "api_keys:\n  maps: §\ncommit: a1b2c3d4e5f6a7b8",
    "[secrets]\nmaps = '§'\n[build]\ncommit = 'a1b2c3d4e5f6a7b8'",
]


@pytest.mark.parametrize("place", PLACES)
def test_a_labelled_value_is_masked_and_nothing_around_it(place):
    masked = place.replace("§", "[masked]")
    assert {mask(place.replace("§", secret)) for secret in PASSWORDS} == {masked} == {mask(masked)}


@pytest.mark.parametrize("place", APART)
def test_a_value_apart_from_its_label_is_masked_whatever_starts_the_lines(place):
    for margin, secret in product(MARGINS, PASSWORDS):
        text = with_margins(place, margin)
        masked = text.replace("§", "[masked]")
        assert mask(text.replace("§", secret)) == masked == mask(masked)


@pytest.mark.parametrize(
    "text",
    [
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      key: password\n- name: HOST\n  value: db-1.shop",
        '[{"name": "password", "type": "text"}, {"value": "db-1.shop"}]',
        '{"name": "password", "type": "text"}\n{"value": "db-1.shop"}',
        'variable "db_password" {\n  type = string\n}\nvariable "host" {\n  default = "db-1.shop"\n}',
        'output "db_password" {\n  value = random_password.db.result\n}',
        "if not password:\n    value = 'db-1.shop'",
        "if not password:\n    continue",
        "class Secret:\n    'db-1.shop'",
        "password:\n  min_length: 12",
        "password:\n  - db-1.shop",
        "Password:\ndb-1.shop",
        "password:\n    The password of the user.",
        "password:\n    SecretStr",
        "password = (\n    from_vault2\n)",
        "auth:\n  login-7d9f8b6c5-x2k4q",
    ],
)
def test_a_later_line_that_is_not_the_labels_value_is_left_alone(text):
    texts = [with_margins(text, margin) for margin in MARGINS]
    assert list(map(mask, texts)) == texts


def test_a_column_that_pandas_printed_is_masked():
    frame = pd.DataFrame({"user": ["ann", "bob"], "password": ["sunshine", "two words"], "n": [1, 2]}).rename_axis("id")
    assert mask(str(frame)).split()[4:] == ["0", "ann", "[masked]", "1", "1", "bob", "[masked]", "2"]
    wrapped = frame.assign(note="x" * 30).to_string(line_width=40)
    assert mask(wrapped).count("[masked]") == 2 and "sunshine" not in mask(wrapped)


@pytest.mark.parametrize("name", ["pass_rate", "token_count", "n_pass", "card_count", "key_length", "auth_failures"])
def test_a_number_about_secrets_is_not_private(name):
    assert not names.is_private(name) and not names.label_of(name)


@pytest.mark.parametrize("name", ["pin", "userPin", "card_number", "otp_code", "db_password", "Passwort", "token"])
def test_a_number_that_is_a_secret_is_private(name):
    assert names.is_private(name)


@pytest.mark.parametrize("place", LOOSE_PLACES)
def test_a_key_is_masked_after_a_label_that_is_less_sure(place):
    assert mask(place.replace("§", "Zq8vX2mLr7TkP4wd")) == place.replace("§", "[masked]")


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ("DB_PASSWORD=§\n", "a;b,c&d(e'f#9"),
        ("DB_PASSWORD=§\n", "my_secret_password"),
        ("password: §\n", "mysecretpassword"),
        ("password: §\n", "483921"),
        ("passphrase: §\n", "correct horse battery staple"),
        ("[db]\npassword = §\n", "super_secret"),
        ("password = '§'", "it\\'s 4 me"),
        ("password: §", "Tr0ub4dor&3"),
        ("DB_PASSWORD=§", "Pa(ss)w0rd"),
        ("<password>§</password>", "HXkY<Imq"),
        ("UID=app;PWD=§;Encrypt=yes", "/Ay7W3pJ+Sj"),
        (" - name: DB_PASSWORD\n-  value: §\n+  value: §\n", "a}9Xk2q"),
        ("    password  n\n§ 22", "super_secret"),
        ("secret,n\n§,1", "correct-horse-battery"),
        ("user,pw\nann,§\n", "sunshine"),
        ("DSN=app:§@tcp(db1)/shop", "a:b@c/d9"),
        ("postgresql://etl:§@db/shop", "Ab/c9x7Lq2"),
        ("postgresql://etl:§@db/shop", "12/c9x7Lq2"),
        ("etl:§@db.example.org", "Xk29fjq8Lm3z"),
        ("etl:§@db", "hunter2"),
        ('{"username":"ann","key":"§"}', "a1" * 16),
        ("API_KEY=§", "k" * 3000 + "1"),
        ("Cookie: §", "theme=dark; session=Zq8vX2mLr7TkP4wd"),
    ],
)
def test_an_odd_value_is_masked_whole(place, secret):
    assert mask(place.replace("§", secret)) == place.replace("§", "[masked]")


@pytest.mark.parametrize(
    "text",
    [
        "JOIN_KEY=customer_id",
        "S3_KEY=exports/a1b2c3d4/orders.csv",
        "max_tokens=100",
        'sorted(rows, key="name")',
        "{'key': 'a1b2c3d4e5f6a7b8', 'order_key': 'a1b2c3d4e5f6a7b8', 'next_page_token': 'Zq8vX2mLr7TkP4wd'}",
        "password = os.environ['DB_PASSWORD']",
        "PASSWORD=os.getenv('DB_PASSWORD')",
        "password = getpass('Password: ') or input('Password: ')",
        "password = args.password",
        "self.password = password",
        "connect(user=user, password=password)",
        "connect(\n    password=db_password,\n    api_key=key\n)",
        "def login(user: str, password: str, token: Token | None = None):",
        "    password: SecretStr\n    api_key: Optional[str] = None",
        "    password: The password of the user.",
        "dsn = 'password=' + password + ' host=' + host",
        'dsn = f"host={host} password={password}"',
        "f'postgresql://{user}:{password}@{host}/shop'",
        "if name == 'password': return value",
        "password: ${DB_PASSWORD}",
        "DB_PASSWORD=$DB_PASSWORD",
        "DB_PASSWORD=\nDB_USER=app",
        "password:\n  min_length: 12",
        "PASSWORD_FILE=/run/secrets/db",
        "password: <your password>",
        "login failed: user=ann password=invalid token=expired secret=****",
        "Invalid password: please try again",
        "Failed password for root from 10.0.0.1",
        'secret "db-creds-v2" not found',
        "token_count    int64\npassword      object\ntoken    1523",
        "{'token_count': 123456789, 'password': 12, 'token': 'the', 'pad_token': '<pad>'}",
        "['user', 'password', 'address2']",
        "--- PASS: TestLogin2 (0.01s)",
        "PWD=/home/app/project2",
        "tool --password-file creds.txt --token TOKEN",
        "http://host:8080/a@b",
        'Sprintf("%s:%v@tcp(%s)/shop") app:${PASSWORD}@tcp(db1) root@tcp(db1) mysql://root@tcp(db1)',
        "shop/cart:v2@sha256:a1b2c3d4 mailto:ann@example.org",
        "task-list-of-the-week-2026-final",
        "https://example.org/sk-hynix-reports-q3-2024-results",
        "MKLAKIAGHKLMNPQRSTVWYAC ASIAPACIFICREGIONALL",
        """[{'token': 'covid-19'}, {'token': "shouldn't"}, {'token': 'internationalization'}]""",
        "SOS_TOKEN = 'sos'; OOV_TOKEN = 'oov'; TOKEN_PATTERN = '[a-z]+a1b2c3d4e5'",
        "f'UID={user};PWD={password}'",
        "| user | password | created_at |",
        "PASS=12 FAIL=0",
        "MODEL_KEY = 'bert-base-uncased'",
        "{'account_key': 'ACC-00123', 'master_key': 'customer_id', 'subscription_key': 1234567}",
        "{'password_reset': 'requested-by-user-email', 'password_changed_by': 'a1b2c3d4e5f6a7b8'}",
        "reset_password: 1523\nchange_password: 18234",
        "password    float64\ntoken    datetime64[ns]",
        "users.astype({'password': 'category'}).agg({'api_key': 'count'})",
        "event=login method=password user123 auth=oauth2",
        "if method == 'password': group = 'legacy2'",
        "from:Ann.Lee2@example.org user:ann1990@example.com npm:react-dom2@18.2.0 nginx:1.25.3@sha256:a1b2",
        "git@github.com:shop/cart.git http://[::1]:8080/a@b registry:5000/cart@sha256:a1 https://host:443/@scope/pkg",
        "parola: casa\nresenha: otimo2024\nFalsches Passwort: bitte erneut versuchen",
        "event,method,user\nlogin,password,ann\nlogin,oauth,bob",
        "day,password,oauth\nMon,18234,0.5\nTue,142ms,NaN",
        "    user    method\n0    ann  password\n1    bob     oauth",
        "method     password\ncountry     germany",
        "Enter your name, password\nand then, relax",
        "def login(\n    password\n    username\n):",
        "connect(\n    api_key,\n    timeout,\n)",
        "    Pass the webhook secret\n    that you were given here",
        "{'password': ['This field is required.', 'mean'], 'api_key': {'type': 'string2'}}",
        "test,pass\nlogin,PASS\nlogout,FAIL\nsearch,0.98\ncart,long",
        "user,password_hint,token\nann,my dog,covid",
    ],
)
def test_code_words_and_data_are_left_alone(text):
    assert mask(text) == text


REPORTS = ["§: @", "{'§': '@', 'cart': 1}", "level=info §=@ cart=1", "- name: §\n  value: @\n"]
DATA = [
    *("142.7ms", "1h30m15s", "99.95%", "512MiB", "1,204,332", "118/120", "v2.14.3", "2.14.3-rc.1+a1b2c3d"),
    *("2024-03-01T14:05:00", "2024-03-01 14:05:00.123+00:00", "14:05:00", "10.0.3.17", "10.0.3.17:8443"),
    *("login.prod.svc.cluster.local", "http://login-svc:8080", "login-7d9f8b6c5-x2k4q", "login-x2k4q"),
]
OF_A_SERVICE = [
    *("us-east-1", "a1b2c3d", "1709301900", "auth-0", "localhost:8080", "registry.io/shop/auth:1.4"),
    *("https://example.org/v1/login", "ip-10-0-3-17.ec2.internal", "p99=142ms", "HTTP503"),
]


@pytest.mark.parametrize(
    ("name", "values"),
    [("auth", DATA + OF_A_SERVICE), *((name, DATA) for name in ("token", "webhook", "authorization", "latency_auth"))],
)
def test_what_is_reported_of_a_service_is_no_secret(name, values):
    texts = [report.replace("§", name).replace("@", value) for report in REPORTS for value in values]
    assert [text for text in texts if mask(text) != text] == []
    assert [found for value in values for found in masking.held_by(name, value)] == []


@pytest.mark.parametrize("name", ["auth", "_auth", "Authorization", "REDIS_AUTH"])
@pytest.mark.parametrize(
    "secret",
    [
        *("YXBwOmh1bnRlcjI=", "dXNlcjpwYXNz", "Zq8vX2mLr7TkP4wd", "tok-4f9a81c2e7d05b36", "app:hunter2", "Tr0ub4dor"),
        *("550e8400-e29b-41d4-a716-446655440000", "Summer!2024", "p@ssw0rd123", "Summer2024", "correct-horse-42"),
    ],
)
def test_a_credential_under_auth_is_a_secret(name, secret):
    assert mask(f'{{"{name}": "{secret}"}}') == f'{{"{name}": "[masked]"}}'
    assert masking.is_secret(name, secret)


def test_a_scheme_shows_that_auth_is_no_service():
    assert masking.is_secret("auth", "Bearer a1b2c3d") and not masking.is_secret("auth", "a1b2c3d")


@pytest.mark.parametrize("secret", ["2024-03-01", "v2.14.3", "login-x2k4q"])
def test_a_password_that_looks_like_data_is_still_a_secret(secret):
    assert mask(f"password: {secret}") == "password: [masked]" and list(masking.held_by("DB_PASSWORD", secret))


@pytest.mark.parametrize(
    "key", ["sk-proj-" + "aB3" * 12, "AKIA" + "A1" * 8, "ghp_" + "a1" * 18, "AIza" + "b2" * 17, "xoxb-" + "12-" * 6]
)
def test_a_well_known_format_needs_no_label(key):
    assert mask(f"found {key};") == "found [masked];"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("POSTGRES_PASSWORD", "postgres"),
        ("DB_PASSWORD", "shop_admin"),
        ("DB_PASSWORD", "123456"),
        ("JOIN_KEY", "customer_account_number"),
        ("GROUP_BY_KEY", "address_line1"),
        ("KEY_FILE", "/home/app"),
        ("auth", "oauth2"),
        ("token", "covid-19"),
        ("USE_TOKEN", "true"),
        ("TOKENIZER", "cl100k_base"),
        ("DATABASE_URL", "postgresql://postgres:postgres@postgres/postgres"),
    ],
)
def test_an_ordinary_value_does_not_become_known(name, value):
    assert list(masking.held_by(name, value)) == []


@pytest.mark.parametrize(
    "secret", ["hunter2", "xkqzvbnm", "correct-horse-battery", "84629173", "topsecret", "p@ssword"]
)
def test_a_distinctive_password_is_masked_everywhere(secret):
    assert Masker.of({"DB_PASSWORD": secret})(f"a {secret} b") == "a [masked DB_PASSWORD] b"


def test_a_known_number_is_not_masked_inside_a_longer_one():
    assert Masker({"12345678": ""})("12345678 0.123456789") == "[masked] 0.123456789"


def test_a_known_secret_does_not_shield_the_rest_of_a_longer_one():
    assert Masker({"hunter2": ""})("password: hunter2-and-more") == "password: [masked]"


@given(
    st.lists(st.sampled_from([*"\"'\\=:, \n;<>(){}-é\ud800", "password", "--token", "value", "Bearer ", "a1b2", "'''"]))
)
def test_any_text_can_be_masked_and_keeps_its_start(pieces):
    text = "".join(pieces)
    assert text.startswith(mask(text).partition("[masked]")[0])


@pytest.mark.parametrize(
    "code",
    [
        "Path('.env').write_text('HOST=db\\nDB_PASSWORD=[masked]\\n')",
        "os.environ['TOKEN'] = '[masked TOKEN]'",
        "config = {'password': f'[masked]{suffix}'}",
        "file.write(b'[masked]')",
        "print('DB_PASSWORD=[masked]', file=file)",
        "text = text.replace(old, 'password: [masked]')",
        "%%writefile .env\nDB_PASSWORD=[masked]",
        "!echo DB_PASSWORD=[masked] > .env",
        "%env DB_PASSWORD=[masked]",
    ],
)
def test_code_that_may_write_a_mask_is_found(code):
    assert write_back.mask_in_code(code).startswith("[masked")


@pytest.mark.parametrize(
    "code",
    [
        "rows[masked] = 0",
        "%time rows[masked].sum()",
        "x = 1  # the password is [masked]",
        "print(f'{user}: [masked]')",
        "logs.line.str.contains('[masked]', regex=False).sum()",
        "'[masked]' in text",
    ],
)
def test_code_that_writes_no_mask_is_not(code):
    assert write_back.mask_in_code(code) is None


@pytest.mark.parametrize("secret", ["Tr0ub4dor&3,", "hunter2abc:", "'hunter2abc", "1234", "abc123DEF456 ghi"])
def test_all_of_a_block_below_a_label_is_masked(secret):
    assert mask(f"password: |\n  {secret}\nport: 1") == "password: |\n  [masked]\nport: 1"


@pytest.mark.parametrize("text", ["pwd: my-dog-b4rks", "pass: winter-kz2x9", "credentials: admin.user:12345"])
def test_what_looks_like_data_is_masked_after_a_label_that_names_no_service(text):
    assert mask(text) == f"{text.split()[0]} [masked]"
