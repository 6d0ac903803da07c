"""Which host a request goes to, and whether `curl` only fetches."""

import getopt
import re

from jazz_nb.analysis.programs import Argv, is_known

READING_METHODS = ("GET", "HEAD")
HOST = re.compile(r"(?P<name>[\w.-]+|\[[\da-fA-F:.]+\])(?::(?P<port>\d+))?")

_URL = re.compile(rf"(?i)https?://(?:[^/?#@\\]*@)?(?P<host>{HOST.pattern})(?:[/?#]|$)")
_USUAL_PORTS = ("80", "443")

_IMPLIES_A_SCHEME = re.compile(r"(?i)\w+:/|(.*@)?(dict|ftp|imap|ldap|pop3|smtp)\.")  # otherwise curl takes it for HTTP
# No option that writes a file, sends one, or goes to another host, as `-L` and `-x` do.
_CURL_OPTIONS = "46A:d:D:fgGH:iIkm:o:sSu:vw:X:"
_CURL_WORDS = """compressed connect-timeout= data= data-urlencode= fail fail-with-body get globoff head header= include
    insecure max-time= no-progress-meter output= request= retry= show-error silent user= user-agent= verbose
    write-out="""


def host_of(url: str) -> str:
    """Return the host of an address, with its port if that is not the usual one. Empty if that is not plain."""
    found = _URL.match(url)
    return (found["name"] if found["port"] in _USUAL_PORTS else found["host"]).lower() if found else ""


def covers(allowed: str, host: str) -> bool:
    """Whether a rule for one host covers another. Without a port, it is for every port."""
    return bool(host) and (host == host_of(f"http://{allowed}") or allowed.lower() == re.sub(r":\d+$", "", host))


def fetched_by(command: Argv) -> list[str]:
    """Return the hosts of a `curl` that sends nothing but GET or HEAD, and none for any other command."""
    if command[0] != "curl" or not all(map(is_known, command)):
        return []
    try:
        options, urls = getopt.gnu_getopt(list(command[1:]), _CURL_OPTIONS, _CURL_WORDS.split())
    except getopt.GetoptError:
        return []
    is_a_get = any(option in ("-G", "--get") for option, _ in options)
    hosts = [host_of(url if _IMPLIES_A_SCHEME.match(url) else f"http://{url}") for url in urls]
    return hosts if all(hosts) and all(_only_fetches(*option, is_a_get) for option in options) else []


def _only_fetches(option: str, value: str, is_a_get: bool) -> bool:
    match option:
        case "-X" | "--request":
            return value in READING_METHODS
        case "-d" | "--data" | "--data-urlencode":  # with `-G` it goes into the address. An `@` names a file
            return is_a_get and "@" not in value.partition("=")[0]
        case "-D" | "-o" | "--output":
            return value in ("-", "/dev/null")
    return not value.startswith("@") and "%output{" not in value
