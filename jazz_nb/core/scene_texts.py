"""What the first request says of the scene, and what is remarked on a result."""

# The scene

USER_SEES = "The user sees your answer, tables and static plots."
APPROVAL = {
    "always": "All code needs approval",
    "risky": "Outside effects and changing user variables need approval",
    "never": "Nothing asks for approval",
}
ALLOWED = ", except: {rules}"
LIBRARIES = "Installed: {libraries}"
TODAY = "Today: {now:%a %Y-%m-%d}, {zone}"
FOLDER = "Working folder {path}: {names}"
EMPTY = "empty"

VARIABLES = "Variables (the user's, unless marked):\n{text}"
AGENTS_OWN = "{name} (an agent's)"
ALIAS = "the same object as {name}"
MASKED = "[masked]"

DATA_FILES = "Files:\n{text}"
COLUMNS = "columns {names}"
DELIMITER = "delimiter {delimiter!r}"
ENCODING = "not UTF-8 (perhaps {encoding})"
TITLE = "{lines} above the header"
NO_HEADER = "{columns}, no header recognized"
SHEET = "sheet {name!r}: {text}"
TABLES = "tables {tables}"
NO_TABLES = "no tables seen"

# Remarks on a result

EXIT_CODE = "[exit code {code}]"
TABLE_SIZE = "[{rows} rows x {columns} columns]"
CHANGED = "[This step changed the user's variables: {names}]"
UNSEEN = "[The user will not see: {displays}. They see tables and matplotlib figures.]"
DISPLAYS = {"jupyter.widget": "a widget", "plotly": "a plotly chart", "vega": "a Vega-Lite chart"}
OTHER_DISPLAY = "an embedded or interactive display"
