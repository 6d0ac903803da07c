"""What is known about libraries, by name: none of them is imported.

A row of a table names libraries (a package covers all that is in it), functions or methods (`*` is a wildcard), and
their behaviour. The first row that fits decides.
"""

import fnmatch
import re
from functools import lru_cache
from typing import Literal, NamedTuple

from jazz_nb.kernel.risk.refs import Family

Operation = Literal[
    "compute", "inspect", "copy", "pick", "view", "wrap", "change", "path", "read", "open", "write", "store", "delete",
    "move", "command", "program", "process", "connect", "sql", "database", "network", "unpickle", "evaluate",
    "configure", "address", "unknown",
]  # fmt: skip


class Behaviour(NamedTuple):
    operation: Operation
    at: int | None = 0  # the position of the argument that it concerns
    makes: Family = "data"


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DATA = """altair bokeh catboost cv2 geopandas joblib lifelines lightgbm matplotlib mpl_toolkits narwhals networkx numpy
    openpyxl pandas patsy PIL plotly plotnine polars pyarrow pylab scipy seaborn shap shapely skimage sklearn
    statsmodels sympy torch tqdm umap xarray xgboost yaml"""
HARMLESS = """abc array ast asyncio base64 binascii bisect bs4 builtins bz2 calendar cmath codecs
    collections colorsys concurrent.futures configparser contextlib contextvars copy cProfile csv dataclasses datetime
    dateutil decimal difflib dis email enum errno filecmp fnmatch fractions functools gc glob graphlib gzip hashlib
    heapq hmac html humanize importlib.metadata inspect io ipaddress IPython.core.display IPython.display
    IPython.lib.display ipywidgets itertools json keyword linecache locale logging lzma math mimetypes numbers
    operator orjson os.path packaging pathlib pickle platform pprint pstats pydantic pytz queue random re regex
    reprlib rich secrets shlex statistics string struct sysconfig tabulate tarfile textwrap threading time timeit
    tokenize tomllib traceback tracemalloc types typing typing_extensions unicodedata urllib.parse uuid warnings
    weakref xml zipfile zlib zoneinfo"""
DATABASES = """aiosqlite asyncpg clickhouse_connect clickhouse_driver cx_Oracle databricks duckdb google.cloud.bigquery
    ibis mysql MySQLdb oracledb psycopg psycopg2 pymssql pymysql pyodbc pyspark snowflake sqlalchemy sqlite3 trino"""
REMOTES = """aiohttp azure boto3 botocore docker elasticsearch fsspec ftplib gcsfs google grpc http httpx
    huggingface_hub imaplib kafka kubernetes openai paramiko pymongo redis requests s3fs slack_sdk smtplib socket ssl
    urllib urllib3 webbrowser websocket websockets xmlrpc"""

_WRITERS = """dump export_graphviz imsave imwrite mmwrite print_figure print_p?? save save_* save[fmtz]* sink_* to_csv
    to_excel to_feather to_file to_hdf to_html to_json to_latex to_markdown to_netcdf to_orc to_parquet to_pickle
    to_stata to_string to_xml to_zarr tofile write write_*"""

_FUNCTIONS: list[tuple[str, str, Behaviour]] = [
    ("builtins", "eval exec __import__ breakpoint", Behaviour("evaluate")),
    ("builtins", "callable dir hasattr help id isinstance issubclass repr type", Behaviour("inspect")),
    ("builtins", "int len", Behaviour("inspect", makes="scalar")),
    ("builtins", "filter frozenset iter list reversed set sorted tuple", Behaviour("copy", makes="list")),
    ("builtins", "max min next", Behaviour("pick")),
    ("builtins", "slice", Behaviour("compute", makes="slice")),
    ("builtins", "__setattr__ __setitem__ __delitem__ delattr", Behaviour("change")),
    ("builtins bz2 codecs gzip io lzma", "open *File FileIO", Behaviour("open", makes="buffer")),
    ("tarfile zipfile", "open TarFile ZipFile", Behaviour("open", makes="archive")),
    ("io", "BytesIO StringIO", Behaviour("compute", makes="buffer")),
    ("inspect typing", "*", Behaviour("inspect")),
    ("copy", "deepcopy", Behaviour("inspect")),
    ("sklearn", "clone", Behaviour("inspect")),
    ("collections", "deque", Behaviour("copy", makes="list")),
    ("itertools", "chain compress cycle *while filterfalse islice", Behaviour("copy", makes="list")),
    ("heapq random", "nlargest nsmallest sample choices", Behaviour("copy", makes="list")),
    ("tqdm", "tqdm tqdm_*", Behaviour("copy", makes="list")),
    ("tqdm", "write", Behaviour("compute")),
    ("random", "choice", Behaviour("pick")),
    ("bisect heapq random", "insort* heap* shuffle", Behaviour("change")),
    ("operator", "setitem delitem iadd iconcat imul ior isub", Behaviour("change")),
    ("operator", "methodcaller", Behaviour("evaluate")),
    ("contextlib", "closing nullcontext", Behaviour("view")),
    ("contextlib", "chdir", Behaviour("configure")),
    ("asyncio", "create_task ensure_future run wait_for", Behaviour("view")),
    ("asyncio", "create_subprocess_shell", Behaviour("command")),
    ("asyncio", "create_subprocess_exec", Behaviour("program")),
    ("asyncio", "open_*connection start_*server", Behaviour("network")),
    ("csv", "writer DictWriter", Behaviour("write", makes="buffer")),
    ("json pickle yaml", "dump dump_all safe_dump*", Behaviour("write", 1)),
    ("urllib.parse", "urljoin urlunparse urlunsplit", Behaviour("address")),
    ("joblib", "Memory", Behaviour("store")),
    ("getpass", "getuser", Behaviour("compute")),
    ("numpy", "argmax argmin nanarg*", Behaviour("compute", makes="scalar")),
    ("plotly.io", "to_*", Behaviour("compute")),
    ("logging", "*FileHandler", Behaviour("write")),
    ("logging.handlers logging.config", "*", Behaviour("unknown")),
    ("dill cloudpickle joblib marshal pickle torch", "load loads Unpickler", Behaviour("unpickle")),
    ("yaml", "unsafe_load*", Behaviour("unpickle")),
    ("dbm shelve", "open", Behaviour("store")),
    ("importlib.util", "find_spec", Behaviour("inspect")),
    ("code ctypes importlib pdb runpy", "CDLL exec_* import_module reload run* set_trace", Behaviour("evaluate")),
    ("cProfile", "run*", Behaviour("evaluate")),
    ("pathlib", "*Path", Behaviour("path")),
    ("os.path", "join", Behaviour("path")),
    ("os", "fspath", Behaviour("path")),
    ("os", "remove removedirs rmdir unlink", Behaviour("delete")),
    ("os shutil", "move rename renames replace", Behaviour("move")),
    ("os", "chmod chown makedirs mkdir mkfifo truncate utime", Behaviour("store")),
    ("os shutil", "copy* link symlink unpack_archive", Behaviour("store", 1)),
    ("os", "popen system", Behaviour("command")),
    ("os", "_exit abort exec* fork* kill* posix_spawn* spawn* startfile", Behaviour("process")),
    ("os", "chdir chroot putenv set* umask unsetenv", Behaviour("configure")),
    ("os", "access cpu_count fsdecode fsencode get* *stat statvfs listdir readlink scandir", Behaviour("compute")),
    ("os", "strerror sysconf times uname urandom walk", Behaviour("compute")),
    ("os.environ sys.modules sys.path", "copy count get index items keys values", Behaviour("compute")),
    ("os.environ sys.modules sys.path", "*", Behaviour("configure")),
    ("sys.stdout sys.stderr sys.version_info", "*", Behaviour("compute")),
    ("sys", "exc_info exception exit get* intern", Behaviour("inspect")),
    ("shutil", "rmtree", Behaviour("delete")),
    ("shutil", "chown make_archive", Behaviour("store")),
    ("shutil", "disk_usage get_* which", Behaviour("compute")),
    ("tempfile", "gettemp*", Behaviour("compute")),
    ("tempfile", "*File", Behaviour("store", None, "buffer")),
    ("tempfile", "*", Behaviour("store", None)),
    ("subprocess", "getoutput getstatusoutput", Behaviour("command")),
    ("subprocess", "call check_* Popen run", Behaviour("command", 1)),
    ("subprocess", "*Error *Expired list2cmdline", Behaviour("compute")),
    ("multiprocessing", "cpu_count", Behaviour("compute")),
    (
        "concurrent.futures multiprocessing pexpect pty",
        "Pool Process ProcessPoolExecutor run spawn",
        Behaviour("process"),
    ),
    ("psutil", "boot_time cpu_* disk_* getloadavg net_* pids process_iter Process *_memory", Behaviour("compute")),
    ("resource socket", "gethostname getrusage", Behaviour("compute")),
    ("IPython", "get_ipython", Behaviour("compute", makes="shell")),
    ("IPython", "Javascript", Behaviour("evaluate")),
    ("numpy", "at copyto fill_diagonal place put put_along_axis putmask shuffle", Behaviour("change")),
    ("numpy", "as*array atleast_?d moveaxis ravel reshape squeeze swapaxes transpose", Behaviour("view")),
    ("numpy", "*split diagonal expand_dims flip* nditer rot90", Behaviour("view")),
    ("numpy", "add divide maximum minimum multiply power subtract", Behaviour("change", 2)),
    ("numpy", "memmap open_memmap", Behaviour("open")),
    ("torch", "as_tensor from_numpy", Behaviour("view")),
    ("torch", "*[a-z]_", Behaviour("change")),
    ("torch.hub torch.distributed scipy.datasets pyarrow.fs pyarrow.flight", "*", Behaviour("network")),
    ("torch.optim", "*", Behaviour("wrap")),
    ("sklearn", "FeatureUnion make_pipeline make_union Pipeline", Behaviour("wrap")),
    ("networkx", "add_cycle add_path add_star freeze set_*_attributes", Behaviour("change")),
    ("seaborn statsmodels", "get_dataset_names get_rdataset load_dataset webuse", Behaviour("network")),
    ("pandas", "ExcelWriter HDFStore", Behaviour("store", makes="buffer")),
    ("matplotlib pyarrow", "PdfPages *Writer new_file output_stream", Behaviour("write", makes="buffer")),
    ("bokeh plotly.offline", "output_file plot save", Behaviour("store", None)),
    ("joblib networkx plotly pyarrow torch", "dump save write_*", Behaviour("write", 1)),
    ("pandas sklearn", "export_graphviz to_pickle", Behaviour("write", 1)),
    (DATA, "read_pickle load_pickle", Behaviour("unpickle")),
    (DATA, "read_database* read_gbq read_postgis read_sql*", Behaviour("sql")),
    (DATA, "download* fetch_*", Behaviour("network")),
    (DATA, _WRITERS, Behaviour("write")),
    (DATA, "*File dataset from_csv genfromtxt imread load* open open_* read read_* scan_*", Behaviour("read")),
    (f"{DATA} {HARMLESS}", "*", Behaviour("compute")),
    (f"{DATABASES} {REMOTES}", "*Error *Exception *Warning Timeout", Behaviour("compute")),
    ("sqlalchemy", "text", Behaviour("view")),
    (DATABASES, "execute query sql", Behaviour("sql", makes="database")),
    (DATABASES, "*", Behaviour("connect", makes="database")),
    (REMOTES, "*Client client resource *Session session socket SMTP*", Behaviour("network", makes="remote")),
    (REMOTES, "*", Behaviour("network")),
]

# For objects of any known library, since the type of a result is seldom known.
_METHODS: list[tuple[str, Behaviour]] = [
    ("rmdir rmtree unlink remove_file delete_dir* delete_file", Behaviour("delete", None)),
    ("chmod hardlink_to mkdir symlink_to touch write_bytes write_text", Behaviour("store", None)),
    ("extractall to_clipboard write_clipboard", Behaviour("store")),
    ("execute executemany executescript", Behaviour("sql")),
    ("to_gbq to_postgis to_sql write_database", Behaviour("database")),
    ("kill send_signal suspend terminate", Behaviour("process")),
    ("download* upload*", Behaviour("network")),
    ("shuffle", Behaviour("change")),
    (_WRITERS, Behaviour("write")),
    ("__array__ detach numpy parameters ravel reshape squeeze swapaxes to_numpy transpose view", Behaviour("view")),
]

_CONTAINER_CHANGES = """__delitem__ __iadd__ __setitem__ *_update add append* clear discard extend* insert move_to_end
    pop* put* remove reverse rotate setdefault sort subtract update"""
_CHANGES: dict[Family, str] = {
    "list": _CONTAINER_CHANGES,
    "dict": _CONTAINER_CHANGES,
    "frame": "__delitem__ __setitem__ insert isetitem pop update",
    "table": "__setitem__ drop_in_place extend insert_column replace_column scatter",
    "array": "__setitem__ *[a-z]_ eliminate_zeros fill itemset partition put resize setdiag setflags sort",
    "buffer": "close truncate write*",
    "iterator": "__next__ close send throw",
    "data": f"""{_CONTAINER_CHANGES} __setattr__ *[a-z]_ add_* clear_* fill fit fit_* load_* partial_fit
        remove_* set_output set_params step train update_* zero_grad""",
}

# A class that none of its bases is listed for goes by its library.
_FAMILIES: list[tuple[str, str, Family]] = [
    ("builtins", "generator coroutine enumerate filter map zip *iterator", "iterator"),
    ("itertools", "*", "iterator"),
    ("builtins collections queue", "bytearray deque list set *Queue", "list"),
    ("builtins", "dict", "dict"),
    ("builtins", "frozenset tuple", "tuple"),
    ("builtins datetime decimal enum fractions", "bytes date Decimal Enum Fraction range str time timedelta", "scalar"),
    ("numpy", "generic", "scalar"),
    ("io", "BytesIO StringIO", "buffer"),
    ("ipykernel", "OutStream", "buffer"),
    ("csv io tempfile", "*IOBase DictWriter *writer _Temporary*Wrapper", "file"),
    ("matplotlib pandas", "ExcelWriter HDFStore PdfPages", "file"),
    ("tarfile zipfile", "TarFile ZipFile", "archive"),
    ("numpy scipy torch xarray", "ndarray _spbase Tensor DataArray", "array"),
    ("pandas xarray", "Dataset Index NDFrame", "frame"),
    ("altair polars pyarrow", "*", "table"),
    ("matplotlib seaborn", "Artist Colorbar *Grid", "figure"),
    ("IPython", "InteractiveShell", "shell"),
    ("os subprocess", "CompletedProcess DirEntry Popen stat_result", "data"),
    ("IPython", "SList CapturedIO", "data"),
]

_ALIASES = {"posix": "os", "nt": "os", "posixpath": "os.path", "ntpath": "os.path", "genericpath": "os.path"}


def canonical(module: str) -> str:
    """The name that a module is imported by, for the one that its functions report."""
    return _ALIASES.get(module, module.lstrip("_"))


@lru_cache(maxsize=4096)
def behaviour_of_function(name: str) -> Behaviour:
    module, _, function = name.rpartition(".")
    fitting = (behaviour for where, names, behaviour in _FUNCTIONS if _is_in(module, where) and _fits(function, names))
    return next(fitting, Behaviour("unknown", makes="foreign"))


@lru_cache(maxsize=4096)
def behaviour_of_method(name: str) -> Behaviour:
    return next((behaviour for names, behaviour in _METHODS if _fits(name, names)), Behaviour("compute"))


def changes_in_place(family: Family, method: str) -> bool:
    return family in _CHANGES and _fits(method, _CHANGES[family])


@lru_cache(maxsize=4096)
def family_of(*lineage: str) -> Family:
    """From the dotted names of a class and its bases."""
    places = [name.rpartition(".")[::2] for name in lineage]
    for module, name in places:
        if is_listed(module) and name.endswith(("Response", "Row", "Error")):
            return "data"  # what has come back already
        if _is_in(module, DATABASES):
            return "database"
        if _is_in(module, REMOTES) and not _is_in(module, HARMLESS):
            return "remote"
    listed = (
        family
        for where, names, family in _FAMILIES
        for module, name in places
        if _is_in(module, where) and _fits(name, names)
    )
    if not places or is_known(places[0][0]):
        return next(listed, "data")
    return next((family for family in listed if family in ("buffer", "file", "shell", "data")), "foreign")


def is_known(module: str) -> bool:
    """Whether it is a library whose objects compute, and little else."""
    return _is_in(module, DATA) or _is_in(module, HARMLESS)


def is_listed(module: str) -> bool:
    return is_known(module) or _is_in(module, DATABASES) or _is_in(module, REMOTES)


def _is_in(module: str, libraries: str) -> bool:
    return f"{module}.".startswith(_prefixes(libraries))


@lru_cache(maxsize=256)
def _prefixes(libraries: str) -> tuple[str, ...]:
    return tuple(f"{library}." for library in libraries.split())


def _fits(name: str, names: str) -> bool:
    return bool(_pattern(names).match(name))


@lru_cache(maxsize=256)
def _pattern(names: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, names.split())))
