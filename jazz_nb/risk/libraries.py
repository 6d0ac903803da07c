"""What is known about libraries, by name: none of them is imported.

A row of a table names libraries (a package covers all that is in it), functions or methods (`*` is a wildcard), and
their behaviour. The first row that fits decides.
"""

import fnmatch
import re
import sys
from functools import lru_cache
from typing import Literal, NamedTuple

from jazz_nb.record.hazards import TOOL_REASON, HazardKind
from jazz_nb.risk.guess import Family, Guess
from jazz_nb.values.handles import IN_PROCESS, REMOTES, SERVERS, is_in, is_result_class

# What a call does with one of its arguments. One that only inspects never calls it or uses it up.
Action = Literal[
    "compute",
    "inspect",
    "change",
    "read",
    "open",
    "write",
    "delete",
    "move",
    "run",
    "query",
    "connect",
    "fetch",
    "select",
]
# What a call gives back of its arguments: a new list of the items, one item, a view, or something that holds them all.
Passing = Literal["items", "item", "view", "holder"]


class Ask(NamedTuple):
    """A call that asks, whatever its arguments are."""

    kind: HazardKind
    reason: str  # with a `{}` for the function


class Behaviour(NamedTuple):
    does: Action | Ask = "compute"
    at: int | None = 0  # the position of the argument that it concerns. None: it always does so, to something unknown
    gives: Family | Passing = "data"
    unseen: bool = False  # it writes in native code


PROCESS = Behaviour(Ask("command", "starts or stops a process with {}"))
DATABASE = Behaviour(Ask("sql", "may change a database through {}"), unseen=True)
NETWORK = Behaviour(Ask("network", "uses the network through {}"))
UNPICKLE = Behaviour(Ask("escape", "loads a pickle with {}, which can run any code"))
EVALUATE = Behaviour(Ask("escape", "runs code that cannot be seen, through {}"))
CONFIGURE = Behaviour(Ask("escape", "changes the whole kernel with {}"))
UNJUDGED = Behaviour(Ask("unknown", "calls {}, which cannot be judged"), gives="opaque")

# What these send is judged as it is sent. So only its destination, and writes that are spelled out, are foreseen.
TAPPED_SQL = "psycopg sqlalchemy"
TAPPED_HTTP = "http.client httpx requests urllib.request urllib3"

# These have rows as if they were libraries.
TOOLS = "<tools>"  # the user's tools of high risk
GLOBALS = "globals()"
SHELL = "get_ipython()"

DATA = """altair astropy bokeh bs4 catboost contourpy cv2 cycler dask dateutil formulaic geopandas h5py IPython
    ipywidgets jax joblib lightgbm lxml markupsafe matplotlib mpl_toolkits networkx numba numexpr numpy openpyxl orjson
    pandas PIL plotly plotnine polars psutil pyarrow pydantic pydantic_core pylab pyproj rapidfuzz regex scipy seaborn
    shap shapely skimage sklearn statsmodels sympy torch tqdm umap xarray xgboost yaml"""
STANDARD = " ".join(sys.stdlib_module_names)

_WRITERS = """dump export_graphviz imsave print_figure save save_* save[fmtz]* sink_* to_csv to_excel to_feather to_html
    to_json to_latex to_markdown to_orc to_parquet to_pickle to_stata to_xml to_zarr tofile write_*"""
_NATIVE_WRITERS = "dump_model imwrite mmwrite save_binary save_model to_file to_hdf to_netcdf"

_FUNCTIONS: list[tuple[str, str, Behaviour]] = [
    # How values are passed on
    ("builtins", "callable dir hasattr help id isinstance issubclass repr type", Behaviour("inspect")),
    ("builtins numpy", "int len argmax argmin nanarg*", Behaviour("inspect", gives="scalar")),
    ("copy inspect sklearn typing", "deepcopy clone get* is* signature", Behaviour("inspect")),
    ("io", "BytesIO StringIO", Behaviour(gives="file")),
    ("builtins collections", "deque filter frozenset iter list reversed set sorted tuple", Behaviour(gives="items")),
    ("itertools", "chain compress cycle *while filterfalse islice", Behaviour(gives="items")),
    ("heapq random tqdm", "nlargest nsmallest sample choices tqdm tqdm_*", Behaviour(gives="items")),
    ("builtins random", "choice max min next", Behaviour(gives="item")),
    ("asyncio contextlib joblib", "closing create_task delayed nullcontext run wait_for", Behaviour(gives="view")),
    ("numpy torch", "as*array as_tensor atleast_?d from_numpy moveaxis ravel reshape squeeze", Behaviour(gives="view")),
    ("numpy", "*split diagonal expand_dims flip* nditer rot90 swapaxes transpose vectorize", Behaviour(gives="view")),
    ("sqlalchemy", "inspect Session sessionmaker text", Behaviour(gives="view")),
    ("sklearn", "FeatureUnion make_pipeline make_union Pipeline", Behaviour(gives="holder")),
    ("torch.optim", "*", Behaviour(gives="holder")),
    ("pathlib", "*Path", Behaviour(gives="path")),
    ("os", "fspath join", Behaviour(gives="text")),
    # Changes in place
    ("bisect builtins heapq operator random", "del* heap* insort* setattr setitem shuffle", Behaviour("change")),
    ("numpy", "at copyto fill_diagonal place put put_along_axis putmask shuffle", Behaviour("change")),
    ("numpy", "add divide maximum minimum multiply power subtract", Behaviour("change", 2)),
    ("networkx torch", "*[a-z]_ add_cycle add_path add_star freeze set_*_attributes", Behaviour("change")),
    # Files
    ("builtins bz2 codecs gzip io IPython lzma", "open BZ2File FileIO GzipFile", Behaviour("open", 1, "file")),
    ("tarfile zipfile", "open TarFile ZipFile", Behaviour("open", 1, "file")),
    ("h5py pyarrow", "File memory_map OSFile", Behaviour("open", 1, unseen=True)),
    ("numpy", "memmap", Behaviour("open", 2)),
    ("os shutil", "remove removedirs rmdir rmtree unlink", Behaviour("delete")),
    ("os shutil", "move rename renames replace", Behaviour("move")),
    ("joblib logging os", "chmod chown *FileHandler makedirs Memory mkdir truncate utime", Behaviour("write")),
    ("os shutil", "copy2 copyfile copytree link symlink", Behaviour("write", 1)),
    ("shutil", "copy", Behaviour("write", 1)),
    ("bokeh shutil", "make_archive output_file save unpack_archive", Behaviour("write", None)),
    ("dbm pandas shelve", "open HDFStore", Behaviour("write", gives="file", unseen=True)),
    ("matplotlib pandas pyarrow", "ExcelWriter ParquetWriter PdfPages", Behaviour("write", gives="file")),
    ("pyarrow", "CSVWriter new_file new_stream output_stream", Behaviour("write", gives="file", unseen=True)),
    ("pyarrow torch", "save write_*", Behaviour("write", 1, unseen=True)),
    ("joblib networkx pandas plotly sklearn", "dump export_graphviz to_pickle write_*", Behaviour("write", 1)),
    ("plotly yaml", "dump to_*", Behaviour()),
    ("scipy", "write", Behaviour("write")),
    (DATA, _NATIVE_WRITERS, Behaviour("write", unseen=True)),
    (DATA, _WRITERS, Behaviour("write")),
    # Processes
    (f"asyncio os subprocess {SHELL}", "*_shell call check_* get*output [Pp]open system", Behaviour("run")),
    ("subprocess", "run", Behaviour("run")),
    ("asyncio os", "_exit abort *_exec exec* fork* kill* posix_spawn* spawn* startfile", PROCESS),
    ("concurrent multiprocessing pexpect pty", "Pool Process ProcessPoolExecutor run spawn", PROCESS),
    ("signal", "alarm *kill raise_signal", PROCESS),
    # The kernel itself
    (TOOLS, "*", Behaviour(Ask("tool", TOOL_REASON))),
    (SHELL, "*", Behaviour(Ask("escape", "controls the kernel through {}"))),
    ("builtins", "eval exec __import__ breakpoint", EVALUATE),
    ("code cProfile importlib IPython pdb runpy", "import_module Javascript reload run* set_trace", EVALUATE),
    ("ctypes", "*DLL LoadLibrary", EVALUATE),
    ("dill cloudpickle joblib marshal pickle torch", "load loads Unpickler", UNPICKLE),
    (DATA, "load_pickle read_pickle unsafe_load*", UNPICKLE),
    ("contextlib os signal", "chdir chroot putenv set?id signal umask unsetenv", CONFIGURE),
    (f"os.environ sys.modules sys.path {GLOBALS}", "append clear extend insert pop* remove set* update", CONFIGURE),
    # Databases and the network
    (f"{SERVERS} {REMOTES}", "*Error *Exception *Warning gethostname Timeout", Behaviour()),
    ("polars", "SQLContext", Behaviour(gives="database")),
    (f"{IN_PROCESS} sqlalchemy", "connect Connection create_engine", Behaviour("connect", gives="database")),
    (SERVERS, "connect", Behaviour("connect", gives="server")),
    ("sqlalchemy", "delete insert update", DATABASE),
    (TAPPED_SQL, "*", Behaviour()),
    (SERVERS, "*", DATABASE._replace(gives="server")),
    (TAPPED_HTTP, "delete options patch post put", NETWORK),
    (TAPPED_HTTP, "get head open request send stream urlopen urlretrieve", Behaviour("fetch")),
    (TAPPED_HTTP, "Request", Behaviour("fetch", gives="view")),
    (TAPPED_HTTP, "*Client *Connection *_opener *Pool *Manager [Ss]ession", Behaviour(gives="opaque")),
    (TAPPED_HTTP, "*", Behaviour()),
    (DATA, "read_database* read_gbq read_postgis read_sql*", Behaviour("query")),
    (DATA, "download* fetch_* get_dataset_names get_rdataset load_dataset webuse", NETWORK),
    ("torch.hub torch.distributed scipy.datasets pyarrow.flight", "*", NETWORK),
    ("pyarrow", "Azure* Gcs* Hadoop* S3*", NETWORK),
    (REMOTES, "*Client client resource *Session session socket SMTP*", NETWORK._replace(gives="opaque")),
    (REMOTES, "*", NETWORK),
    (DATA, "*File dataset from_csv genfromtxt imread load* open open_* read read_* scan_*", Behaviour("read")),
    (f"{DATA} {STANDARD} sqlalchemy {GLOBALS}", "*", Behaviour()),
]

# For objects of any library, since the type of a result is seldom known.
_METHODS: list[tuple[str, Behaviour]] = [
    ("rmdir rmtree unlink", Behaviour("delete", None)),
    ("remove_file delete_dir* delete_file", Behaviour("delete", unseen=True)),
    ("chmod hardlink_to mkdir symlink_to touch write_bytes write_text", Behaviour("write", None)),
    ("execute executemany executescript", Behaviour("query")),
    ("create_all drop_all to_gbq to_postgis to_sql write_database", DATABASE),
    ("kill send_signal suspend terminate to_clipboard write_clipboard", PROCESS),
    ("download* upload*", NETWORK),
    ("shuffle", Behaviour("change")),
    (_NATIVE_WRITERS, Behaviour("write", unseen=True)),
    (_WRITERS, Behaviour("write")),
    ("__array__ detach *numpy parameters ravel reshape squeeze swapaxes transpose view", Behaviour(gives="view")),
    ("argmax argmin idxmax idxmin index item", Behaviour(gives="scalar")),
]
# A method of a path or a file has the path or the file as its first argument.
_OWN_METHODS: dict[Family, list[tuple[str, Behaviour]]] = {
    "path": [
        ("rmdir unlink", Behaviour("delete")),
        ("move rename replace", Behaviour("move")),
        ("chmod hardlink_to mkdir symlink_to touch write_*", Behaviour("write")),
        ("copy", Behaviour("write", 1)),
        ("open", Behaviour("open", 1, "file")),
    ],
    "file": [
        ("extract extractall", Behaviour("write", None)),
        ("add* append put save* trunc* write*", Behaviour("write")),
    ],
    "database": [
        ("exec* from_query query sql", Behaviour("query")),
        ("create_aggregate create_collation create_function", Behaviour()),
        ("add add_all append* backup blobopen bulk_* checkpoint commit create* delete deserialize drop*", DATABASE),
        ("insert* *_extension merge rollback to_table to_view update", DATABASE),
        ("to_csv to_parquet write_*", Behaviour("write", unseen=True)),
        ("from_csv_auto from_parquet read_*", Behaviour("read")),
    ],
    "server": [
        ("__call__ begin close connect cursor dispose rollback", Behaviour()),  # these store nothing
        ("all arrow collect df fetch* first keys mappings one pl result scalar* show", Behaviour()),
        ("to_dataframe toPandas", Behaviour()),
        ("exec* from_query query sql", Behaviour("query")),
        ("*", DATABASE),
    ],
    **{family: [] for family in ("dict", "list", "text")},
}

_OF_TAPPED_SQL: list[tuple[str, Behaviour]] = [
    ("add add_all bulk_* delete exec_ exec_p* flush merge put_copy* send_* tpc_*", DATABASE),  # writes, or is untapped
    ("exec* scalar scalars stream", Behaviour("query")),
    ("all close commit dispose fetch* first keys mappings one* rollback scalar_*", Behaviour()),
    ("*", Behaviour("select")),
]

_CONTAINER_CHANGES = """__delitem__ __iadd__ __setitem__ *_update add append* clear discard extend* insert move_to_end
    pop* put* remove reverse rotate setdefault sort subtract update"""
_CHANGES: dict[Family, str] = {
    **dict.fromkeys(("dict", "list"), _CONTAINER_CHANGES),
    "frame": "__delitem__ __setitem__ *_in_place extend insert* isetitem pop replace_column scatter update",
    "array": "__setitem__ *[a-z]_ eliminate_zeros fill itemset partition put resize setdiag setflags sort",
    **dict.fromkeys(("database", "file", "server"), "close dispose *register stop"),
    "data": f"""{_CONTAINER_CHANGES} __setattr__ *[a-z]_ add_* clear_* fill fit fit_* load_* partial_fit
        remove_* set_output set_params step train update_* zero_grad""",
}
# Methods that give a new value, although those of the same name change a frame of pandas.
_NO_CHANGES = re.compile(r"(polars|pyarrow)\..*\.(insert|update)|.*Index\.insert")

_FAMILIES: list[tuple[str, str, Family]] = [
    (IN_PROCESS, "*", "database"),
    ("polars", "SQLContext", "database"),
    (SERVERS, "*", "server"),
    (REMOTES, "*", "opaque"),
    ("IPython", "InteractiveShell", "opaque"),
    ("builtins collections queue", "bytearray deque frozenset list set tuple *Queue", "list"),
    ("builtins", "dict", "dict"),
    ("builtins datetime decimal enum fractions", "bytes date Decimal Enum Fraction range time timedelta", "scalar"),
    ("numpy", "generic", "scalar"),
    ("csv io tarfile tempfile zipfile", "*IOBase DictWriter *writer _Temporary*Wrapper *File", "file"),
    ("matplotlib pandas", "ExcelWriter HDFStore PdfPages", "file"),
    ("numpy scipy torch xarray", "ndarray _spbase Tensor DataArray", "array"),
    ("pandas xarray", "Dataset Index NDFrame", "frame"),
    ("altair polars pyarrow", "*", "frame"),
]


@lru_cache(maxsize=4096)
def behaviour_of_function(name: str) -> Behaviour | None:
    """Return None for one of a library that is in no table."""
    module, _, function = name.rpartition(".")
    return next((found for where, names, found in _FUNCTIONS if is_in(module, where) and _fits(function, names)), None)


@lru_cache(maxsize=4096)
def behaviour_of_method(family: Family, label: str, name: str) -> Behaviour:
    if family == "opaque":  # a client's methods are named as its library's functions are
        return (is_in(label, REMOTES) and behaviour_of_function(f"{label}.{name}")) or UNJUDGED
    is_tapped = family == "server" and is_in(label, TAPPED_SQL)
    rows = _OF_TAPPED_SQL if is_tapped else _OWN_METHODS.get(family, _METHODS)
    return next((found for names, found in rows if _fits(name, names)), Behaviour())


def label_of(whole: Guess, attribute: str) -> str:
    """The driver beneath one of SQLAlchemy's objects may have no tap."""
    return "driver" if _fits(attribute, "*connection cursor") and is_in(whole.label, "sqlalchemy") else whole.label


def changes_in_place(family: Family, label: str, method: str) -> bool:
    return family in _CHANGES and _fits(method, _CHANGES[family]) and not _NO_CHANGES.fullmatch(f"{label}.{method}")


@lru_cache(maxsize=4096)
def family_of(*lineage: str) -> Family:
    """From the dotted names of a class and its bases."""
    places = [name.rpartition(".")[::2] for name in lineage]
    if is_listed(lineage[0]) and any(is_result_class(name) for _, name in places):
        return "data"
    for where, names, family in _FAMILIES:
        if any(is_in(module, where) and _fits(name, names) for module, name in places):
            return family
    return "data"


def is_listed(name: str) -> bool:
    return is_in(name, f"{DATA} {STANDARD} {IN_PROCESS} {SERVERS} {REMOTES} sqlalchemy")


def _fits(name: str, names: str) -> bool:
    return bool(_pattern(names).match(name))


@lru_cache(maxsize=256)
def _pattern(names: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, names.split())))
