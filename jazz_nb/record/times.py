"""Finding the timestamps, ages and durations in a result, which differ each time that a query is repeated.

To take data for a time would stop a run that is getting somewhere. To miss a time only lets a loop run on to its cap.
So a number is a time only if its form or its label says so. A bare number is data, and so is a date without a time.
"""

import re

LONGEST_TEXT = 10**7  # characters. Searching more would hold a step up for seconds

_NUMBER = r"\d{1,9}+(?:[.,]\d++){0,3}+(?:e-\d+)?"
_NEXT_LABEL = r"\ (?:s|h|min)(?:[:=]|\ [-\d.]++(?!\ ?[sm]))"  # in `rows 5 min 3`, min is no unit
_EPOCH = r"(?:1[5-9]|2[01])\d{8}"  # seconds since 1970, from 2017 to 2039

_MOMENT = rf"""
      (?:\d{{4}}-\d\d-\d\d[T\ ](?!00:00:00(?![.,]0*[1-9])))     # pandas shows a mere date as its midnight
      \d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?
    | (?:\d\d/\w{{3}}/\d{{4}}:)?\d{{1,3}}:[0-5]\d:[0-5]\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d|\ ?[AaPp][Mm])?
    | \d\d?:[0-5]\d\ ?(?:[AaPp][Mm]|UTC|GMT)
    | (?:0\d|(?:(?<=\bat\ )|(?<=\bas\ of\ )|(?<=[/.]\d{{4}}\ )|(?<=\b[A-Z][a-z]{{2}}\ [\ \d]\d\ ))\d\d?)
      :[0-5]\d                                                  # 10:20 alone may be a slice or a score
    | \d{{8}}T\d{{6}}Z?
    | {_EPOCH}\.\d{{3,}}                                        # time.time()
"""
_SPAN = rf"""
      {_NUMBER}(?!{_NEXT_LABEL})\ ?
      (?:[nuµμm]?s|m?secs?|(?:milli|micro|nano)?seconds?|min(?:ute)?s?|h|hrs?|hours?|days?|秒|分钟|小时)
    | {_NUMBER}(?:it/s|s/it)                                    # the pace of a progress bar
    | (?:\d{{1,4}}[ydhm]){{1,4}}\d{{1,3}}(?:\.\d+)?[dhms]       # 2d3h, 5m30s
    | \d{{1,4}}[dw]
    | (?<!cpu[:=\ ])(?<!cpu:\ )(?:1[0-7]\d|\d\d?)m(?!\ +\d+(?:%|[KMG]i))  # in Kubernetes, 50m can also be a CPU's share
    | \d{{1,3}}\ (?:week|month|year)s?(?=\ ago)
"""
_IN_WORDS = r"""
      (?i:(?:about\ |less\ than\ )?(?:an?|a\ few)\ (?:second|minute|hour)s?)
    | P(?:\d+D)?T(?:[\d.]+[HMS]){1,3}                           # ISO 8601
    | datetime\.datetime\((?:\d+,\ ){3}(?!0,\ 0\))\d+(?:,\ \d+){1,3}
    | datetime\.timedelta\((?:\w+=-?\d+(?:,\ (?=\w))?){1,3}
"""
_SPAN_LABEL = r"""(?i:
      (?:[a-z]++_){0,3}(?:elapsed|duration|uptime|latency)
    | (?:(?:wall|cpu|run|exec|execution|response|query|elapsed)_?)?time | time[_\ ]taken | took(?=["':=])
    | (?:(?!per_)[a-z]++_){1,3}(?:ms|secs|seconds)
)"""
_MOMENT_LABEL = r"(?:\w{0,30}(?:[Tt]imestamp|[Tt]ime|_at|At|_ts)|ts|now)"
_IS = r"""["']?(?:\ ?[:=]\ {0,40}+|\ {1,40}+)["']?"""
_LABELLED = rf"""
      {_SPAN_LABEL}{_IS}(?:{_MOMENT}|{_SPAN}|\d++(?:[.:]\d++)?(?:e-\d+)?(?!\ ?%))
    | {_MOMENT_LABEL}{_IS}{_EPOCH}(?:\d{{3}}){{0,3}}(?:\.\d+)?
"""

# A time stands by itself. Digits that touch a name, a price, a path or an address are part of that.
_STARTS = r"(?<![\w$€£¥#/.])(?<!\w-)(?<!\d:)(?<!\b[\da-fA-F]{2}:)"
_ENDS = r"(?![\w/]|[-:.]\w)"
# The look-aheads only save time: most words and numbers fail them at once.
_ONE = rf"""(?:
      (?=\d[\d.,-]{{0,30}}+(?:[^\s\d]|\ \S)|{_EPOCH})(?:{_MOMENT}|{_SPAN})
    | (?=[AaLlPd])(?:{_IN_WORDS})
    | (?=[A-Za-z]\w*+(?:\ taken)?{_IS}\d)(?:{_LABELLED})
){_ENDS}"""
_TIME = re.compile(rf"(?=\w){_STARTS}{_ONE}(?:,?\ (?:and\ )?{_ONE})*+", re.VERBOSE | re.ASCII)
_PADDING = re.compile(r"([ \-─═])\1+")


def without_times(text: str) -> str:
    """Return a text that is equal for results which differ only in their times. It is only for comparing."""
    blanked, found = _TIME.subn("\0", text) if len(text) <= LONGEST_TEXT else (text, 0)
    return _PADDING.sub(r"\1", blanked) if found else text  # a table's columns move when 9s becomes 10s
