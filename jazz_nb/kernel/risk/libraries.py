"""What is known about libraries, by name: none of them is imported.

A row of a table names libraries (a package covers all that is in it), functions or methods (`*` is a wildcard), and
their behaviour. The first row that fits decides.
"""

import fnmatch
import re
import sys
from functools import lru_cache
from typing import Literal, NamedTuple

from jazz_nb.kernel.risk.values import Family

Operation = Literal[
    "compute",
    "inspect",  # neither calls nor changes what it is given
    "copy",  # gives a new container with the same items
    "pick",  # gives one of the items
    "view",  # gives its argument, or what shares memory with it
    "wrap",  # gives what changes all its arguments when it is changed
    "change",
    "path",
    "temporary",
    "read",
    "open",
    "write",  # to its target, if it is given one
    "store",  # to a file, always
    "delete",
    "move",
    "command",
    "process",
    "connect",
    "sql",
    "database",  # changes one
    "network",
    "unpickle",
    "evaluate",
    "configure",
    "tool",
    "unknown",
]


class Behaviour(NamedTuple):
    operation: Operation
    at: int | None = 0  # the position of the argument that it concerns
    makes: Family = "data"
    unseen: bool = False  # it writes in native code


TOOLS = "<tools>"  # the library that the user's tools of high risk are said to be in
DATA = """altair bokeh bs4 catboost cv2 cycler dask dateutil geopandas h5py humanize IPython ipywidgets joblib lifelines
    lightgbm matplotlib mpl_toolkits narwhals networkx numpy openpyxl orjson packaging pandas patsy PIL plotly plotnine
    polars psutil pyarrow pydantic pylab pytz regex rich scipy seaborn shap shapely skimage sklearn statsmodels sympy
    tabulate torch tqdm typing_extensions umap xarray xgboost yaml"""
STANDARD = " ".join(sys.stdlib_module_names)
IN_PROCESS = "duckdb sqlite sqlite3"
SERVERS = """aiosqlite asyncpg clickhouse_connect clickhouse_driver cx_Oracle databricks google.cloud.bigquery ibis
    mysql MySQLdb oracledb psycopg psycopg2 pymssql pymysql pyodbc pyspark snowflake sqlalchemy.engine
    sqlalchemy.orm.session trino"""
REMOTES = """aiohttp azure boto3 botocore docker elasticsearch ftplib gcsfs google grpc http.client httpx
    huggingface_hub imaplib kafka kubernetes openai paramiko pymongo redis requests s3fs slack_sdk smtplib socket
    urllib.request urllib3 webbrowser websocket websockets xmlrpc"""

_WRITERS = """dump export_graphviz imsave print_figure save save_* save[fmtz]* sink_* to_csv to_excel to_feather to_html
    to_json to_latex to_markdown to_orc to_parquet to_pickle to_stata to_xml to_zarr tofile write_*"""
_NATIVE_WRITERS = "dump_model imwrite mmwrite save_binary save_model to_file to_hdf to_netcdf"

_FUNCTIONS: list[tuple[str, str, Behaviour]] = [
    (TOOLS, "*", Behaviour("tool")),
    # How values are passed on
    ("builtins", "callable dir hasattr help id isinstance issubclass repr type", Behaviour("inspect")),
    ("builtins numpy", "int len argmax argmin nanarg*", Behaviour("inspect", makes="scalar")),
    ("copy inspect sklearn typing", "deepcopy clone get* is* signature", Behaviour("inspect")),
    ("builtins", "slice", Behaviour("compute", makes="slice")),
    ("io", "BytesIO StringIO", Behaviour("compute", makes="buffer")),
    ("IPython", "get_ipython", Behaviour("compute", makes="shell")),
    ("builtins collections", "deque filter frozenset iter list reversed set sorted tuple", Behaviour("copy")),
    ("itertools", "chain compress cycle *while filterfalse islice", Behaviour("copy")),
    ("heapq random tqdm", "nlargest nsmallest sample choices tqdm tqdm_*", Behaviour("copy")),
    ("builtins random", "choice max min next", Behaviour("pick")),
    ("asyncio contextlib joblib", "closing create_task delayed nullcontext run wait_for", Behaviour("view")),
    ("numpy torch", "as*array as_tensor atleast_?d from_numpy moveaxis ravel reshape squeeze", Behaviour("view")),
    ("numpy", "*split diagonal expand_dims flip* nditer rot90 swapaxes transpose vectorize", Behaviour("view")),
    ("sklearn", "FeatureUnion make_pipeline make_union Pipeline", Behaviour("wrap")),
    ("torch.optim", "*", Behaviour("wrap")),
    ("os pathlib", "*Path fspath join", Behaviour("path")),
    ("tempfile", "mk?temp *Temporary*", Behaviour("temporary")),
    # Changes in place
    ("bisect builtins heapq operator random", "delattr delitem heap* insort* setitem shuffle", Behaviour("change")),
    ("numpy", "at copyto fill_diagonal place put put_along_axis putmask shuffle", Behaviour("change")),
    ("numpy", "add divide maximum minimum multiply power subtract", Behaviour("change", 2)),
    ("networkx torch", "*[a-z]_ add_cycle add_path add_star freeze set_*_attributes", Behaviour("change")),
    # Files
    ("builtins bz2 codecs gzip io IPython lzma", "open BZ2File FileIO GzipFile", Behaviour("open", 1, "buffer")),
    ("tarfile zipfile", "open TarFile ZipFile", Behaviour("open", 1, "archive")),
    ("h5py pyarrow", "File memory_map OSFile", Behaviour("open", 1, unseen=True)),
    ("numpy", "memmap", Behaviour("open", 2)),
    ("os", "remove removedirs rmdir unlink", Behaviour("delete")),
    ("shutil", "rmtree", Behaviour("delete")),
    ("os shutil", "move rename renames replace", Behaviour("move")),
    ("joblib logging os", "chmod chown *FileHandler makedirs Memory mkdir truncate utime", Behaviour("write")),
    ("shutil", "copy copy2 copyfile copytree", Behaviour("store", 1)),
    ("os", "link symlink", Behaviour("store", 1)),
    ("bokeh shutil", "make_archive output_file save unpack_archive", Behaviour("store", None)),
    ("dbm shelve", "open", Behaviour("store", unseen=True)),
    ("matplotlib pandas pyarrow", "ExcelWriter ParquetWriter PdfPages", Behaviour("write", makes="buffer")),
    ("pandas", "HDFStore", Behaviour("store", makes="buffer", unseen=True)),
    ("torch", "save", Behaviour("write", 1, unseen=True)),
    ("pyarrow", "CSVWriter new_file new_stream output_stream", Behaviour("write", makes="buffer", unseen=True)),
    ("pyarrow", "write_*", Behaviour("write", 1, unseen=True)),
    ("joblib networkx pandas plotly sklearn", "dump export_graphviz to_pickle write_*", Behaviour("write", 1)),
    ("plotly yaml", "dump to_*", Behaviour("compute")),
    ("scipy", "write", Behaviour("write")),
    (DATA, _NATIVE_WRITERS, Behaviour("write", unseen=True)),
    (DATA, _WRITERS, Behaviour("write")),
    # Processes
    ("asyncio os subprocess", "*_shell getoutput getstatusoutput popen system", Behaviour("command", None)),
    ("subprocess", "call check_* Popen run", Behaviour("command")),
    ("asyncio os", "_exit abort *_exec exec* fork* kill* posix_spawn* spawn* startfile", Behaviour("process")),
    ("concurrent multiprocessing pexpect pty", "Pool Process ProcessPoolExecutor run spawn", Behaviour("process")),
    ("signal", "alarm *kill raise_signal", Behaviour("process")),
    # The kernel itself
    ("builtins", "eval exec __import__ breakpoint", Behaviour("evaluate")),
    (
        "code cProfile importlib IPython pdb runpy",
        "import_module Javascript reload run* set_trace",
        Behaviour("evaluate"),
    ),
    ("ctypes", "*DLL LoadLibrary", Behaviour("evaluate")),
    ("dill cloudpickle joblib marshal pickle torch", "load loads Unpickler", Behaviour("unpickle")),
    (DATA, "load_pickle read_pickle unsafe_load*", Behaviour("unpickle")),
    ("contextlib os signal", "chdir chroot putenv set?id signal umask unsetenv", Behaviour("configure")),
    ("os.environ sys.modules sys.path", "append clear extend insert pop* remove set* update", Behaviour("configure")),
    # Databases and the network
    (f"{SERVERS} {REMOTES}", "*Error *Exception *Warning gethostname Timeout", Behaviour("compute")),
    ("polars", "SQLContext", Behaviour("compute", makes="database")),
    ("sqlalchemy", "select", Behaviour("compute", makes="query")),
    ("sqlalchemy", "inspect Session sessionmaker text", Behaviour("view")),
    (f"{IN_PROCESS} sqlalchemy", "connect Connection create_engine", Behaviour("connect", makes="database")),
    (SERVERS, "*", Behaviour("connect", makes="server")),
    (DATA, "read_database* read_gbq read_postgis read_sql*", Behaviour("sql")),
    (DATA, "download* fetch_* get_dataset_names get_rdataset load_dataset webuse", Behaviour("network")),
    ("torch.hub torch.distributed scipy.datasets pyarrow.flight", "*", Behaviour("network")),
    ("pyarrow", "Azure* Gcs* Hadoop* S3*", Behaviour("network")),
    (REMOTES, "*Client client resource *Session session socket SMTP*", Behaviour("network", makes="remote")),
    (REMOTES, "*", Behaviour("network")),
    (DATA, "*File dataset from_csv genfromtxt imread load* open open_* read read_* scan_*", Behaviour("read")),
    (f"{DATA} {STANDARD} sqlalchemy", "*", Behaviour("compute")),
]

# For objects of any library, since the type of a result is seldom known.
_METHODS: list[tuple[str, Behaviour]] = [
    ("rmdir rmtree unlink", Behaviour("delete", None)),
    ("remove_file delete_dir* delete_file", Behaviour("delete", unseen=True)),
    ("chmod extractall hardlink_to mkdir symlink_to touch write_bytes write_text", Behaviour("store", None)),
    ("execute executemany executescript", Behaviour("sql")),
    ("create_all drop_all to_gbq to_postgis to_sql write_database", Behaviour("database")),
    ("kill send_signal suspend terminate to_clipboard write_clipboard", Behaviour("process")),
    ("download* upload*", Behaviour("network")),
    ("shuffle", Behaviour("change")),
    (_NATIVE_WRITERS, Behaviour("write", unseen=True)),
    (_WRITERS, Behaviour("write")),
    ("__array__ detach numpy parameters ravel reshape squeeze swapaxes to_numpy transpose view", Behaviour("view")),
]
_DATABASE_METHODS: list[tuple[str, Behaviour]] = [
    ("exec* from_query query sql", Behaviour("sql")),
    ("create_aggregate create_collation create_function", Behaviour("compute")),
    ("add* append backup blobopen bulk_* checkpoint commit create* delete deserialize drop*", Behaviour("database")),
    ("insert* *_extension merge rollback to_table to_view update", Behaviour("database")),
    ("to_csv to_parquet write_*", Behaviour("write", unseen=True)),
    ("from_csv_auto from_parquet read_*", Behaviour("read")),
]
_OWN_METHODS: dict[Family, list[tuple[str, Behaviour]]] = {
    "path": [
        ("rmdir unlink", Behaviour("delete")),
        ("move rename replace", Behaviour("move")),
        ("chmod hardlink_to mkdir symlink_to touch write_*", Behaviour("store")),
        ("copy", Behaviour("store", 1)),
        ("open", Behaviour("open", 1, "buffer")),
    ],
    "archive": [("extract extractall", Behaviour("store", None))],
    "file": [("add* append put save* truncate write*", Behaviour("store", unseen=True))],
    "database": _DATABASE_METHODS,
    "server": [
        ("__call__ begin close connect cursor dispose raw_connection", Behaviour("compute")),  # nothing is sent yet
        ("all arrow collect df fetch* first keys mappings one pl result scalar* show", Behaviour("compute")),
        ("to_dataframe toPandas", Behaviour("compute")),
        *_DATABASE_METHODS[:1],
        ("*", Behaviour("database")),
    ],
    "remote": [("*", Behaviour("network"))],
    "foreign": [*_METHODS, ("*", Behaviour("unknown", makes="foreign"))],
    **{family: [] for family in ("buffer", "dict", "list", "text", "tuple")},
}

_CONTAINER_CHANGES = """__delitem__ __iadd__ __setitem__ *_update add append* clear discard extend* insert move_to_end
    pop* put* remove reverse rotate setdefault sort subtract update"""
_CHANGES: dict[Family, str] = {
    "list": _CONTAINER_CHANGES,
    "dict": _CONTAINER_CHANGES,
    "frame": "__delitem__ __setitem__ insert isetitem pop update",
    "table": "__setitem__ drop_in_place extend insert_column replace_column scatter",
    "array": "__setitem__ *[a-z]_ eliminate_zeros fill itemset partition put resize setdiag setflags sort",
    "buffer": "close truncate write*",
    **dict.fromkeys(("database", "file", "server"), "close dispose *register stop"),
    "iterator": "__next__ close send throw",
    "data": f"""{_CONTAINER_CHANGES} __setattr__ *[a-z]_ add_* clear_* fill fit fit_* load_* partial_fit
        remove_* set_output set_params step train update_* zero_grad""",
}

# A class that none of its bases is listed for goes by its library.
_FAMILIES: list[tuple[str, str, Family]] = [
    ("builtins", "generator coroutine enumerate filter map zip *iterator", "iterator"),
    ("itertools", "*", "iterator"),
    ("collections.abc csv", "DictReader Iterator reader", "iterator"),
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
    ("sqlalchemy", "Select", "query"),
]

_ALIASES = {
    **dict.fromkeys(("posix", "nt"), "os"),
    **dict.fromkeys(("posixpath", "ntpath", "genericpath"), "os.path"),
    "pathlib._local": "pathlib",  # in Python 3.13
}


def canonical(module: str) -> str:
    """The name that a module is imported by, for the one that its functions report."""
    return _ALIASES.get(module, module.lstrip("_"))


@lru_cache(maxsize=4096)
def behaviour_of_function(name: str) -> Behaviour:
    module, _, function = name.rpartition(".")
    fitting = (behaviour for where, names, behaviour in _FUNCTIONS if _is_in(module, where) and _fits(function, names))
    return next(fitting, Behaviour("unknown", makes="foreign"))


@lru_cache(maxsize=4096)
def behaviour_of_method(family: Family, name: str) -> Behaviour:
    fitting = (behaviour for names, behaviour in _OWN_METHODS.get(family, _METHODS) if _fits(name, names))
    return next(fitting, Behaviour("compute"))


def changes_in_place(family: Family, method: str) -> bool:
    return family in _CHANGES and _fits(method, _CHANGES[family])


@lru_cache(maxsize=4096)
def family_of(*lineage: str) -> Family:
    """From the dotted names of a class and its bases."""
    places = [name.rpartition(".")[::2] for name in lineage]
    for module, name in places:
        if is_listed(module) and name.endswith(("Response", "Row", "Error")):
            return "data"  # what has come back already
        if _is_in(module, IN_PROCESS):
            return "database"
        if _is_in(module, SERVERS):
            return "server"
        if _is_in(module, REMOTES):
            return "remote"
    listed = (
        family
        for where, names, family in _FAMILIES
        for module, name in places
        if _is_in(module, where) and _fits(name, names)
    )
    if not places or is_listed(places[0][0]):
        return next(listed, "data")
    return next((family for family in listed if family in ("buffer", "file", "shell")), "foreign")


def is_listed(module: str) -> bool:
    return any(_is_in(module, each) for each in (DATA, STANDARD, IN_PROCESS, SERVERS, REMOTES, "sqlalchemy"))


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
