"""Finds credentials in text of any format. Every pattern takes linear time."""

import re
from collections.abc import Iterator

from reconciler.api.secrets.credentials import Says, is_credential, looks_generated, says
from reconciler.api.secrets.marks import MASK, mask_of

Span = tuple[int, int]

# The one group of each is a credential, whatever it is called.
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        r"BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)*+((?:[^-\s]|-(?!----)|\s++(?=[^-\s]))++)",
        r"(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w.-]*+)",
        r"(?<![\w-])((?:gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt|cbt)-|glsa_|xox[abeprs]-|xapp-|npm_|dckr_pat_|"
        r"[sr]k_(?:live|test)_|whsec_|sk-(?:ant|proj)-|hv[sbr]\.|do[opr]_v1_|shp(?:at|ss)_|pypi-AgE|AIza|ya29\.|"
        r"GOCSPX-|AGE-SECRET-KEY-)(?=[\w-]{0,60}[A-Z\d])[\w-]{16,}+)",
        r"(?<![\w-])((?:AKIA|ASIA)[A-Z\d]{16}\b|(?:sk-|hf_)[A-Za-z\d]{30,}+|SG\.[\w-]{16,}+\.[\w-]{16,}+)",
        r"(\$(?:2[abxy]|apr1|argon2i?d?|[156y])\$[\w./$=,+]{16,}+)",
        r"(?:hooks\.slack\.com/\w+/|discord(?:app)?\.com/api/webhooks/|\.office\.com/webhook\w*+/|"
        r"api\.telegram\.org/bot)([\w/@:-]{8,}+)",
        # Not a port followed by a path that has an @, nor an image's tag followed by its digest.
        r"://(?!git@)[^\s/:\"'<>]{0,200}+:(?!\d++[/,?])((?:(?!://)[^\s\"<>]){1,500})@(?!sha\d+:)(?=[\w\[$({/])",
        r"(?<![\w.:/-])[\w.-]++:(?!//)([^\s\"]{1,200})@(?:tcp\(|unix\(|(?!sha\d)[\w.-]++(?::\d|/))",
        r"(?m)^[\w.-]{0,80}?(?i:password):(?![\s/\"'])(\S++)$",
        r"jdbc:oracle:\w++:\w++/([^\s@]++)@",
        r"(?<!\S)(?:-u|--user)[ =][\"']?[\w.@-]*+:(?!\d++(?!\S))([^\s\"']++)",
        r"(?i:identified (?:with \w++ )?by) '([^'\n]++)'",
        r"\blogin \S++\s++password (\S++)",
    )
]
# The one group of each is a credential if it looks generated.
_LIKELY_SHAPES = [
    re.compile(pattern) for pattern in (r"\b(?:[Bb]earer|Basic) ++([\w.~+/=-]{8,}+)", r"://([\w.~%+=-]{12,}+):?@")
]
_PASSWORD_FLAGS = {
    **dict.fromkeys(("mysql", "mysqldump", "mysqladmin", "mariadb", "sshpass", "mongo", "mongosh", "login"), "-p"),
    **{"redis-cli": "-a", "ldapsearch": "-w", "sqlcmd": "-P"},
}
_PROGRAM = re.compile(rf"(?<![\w-])({'|'.join(_PASSWORD_FLAGS)})(?= )")
_QUERY_CREDENTIALS = ("sig", "signature", "x-amz-signature", "x-goog-signature", "key", "auth")

_NAMED = re.compile(
    r"(?<![\w.-])(?P<name>[\w.-]++)(?P<close>\\?[\"']\]?)?"
    r"(?P<separator>[ \t]*+(?:=>|:=|=(?![=~])|:(?=[ \t\"'\\]))[ \t]*+|>(?:<!\[CDATA\[)?|(?<=['\"]), ?|[ \t]++)"
)
_PAIR = re.compile(
    r"\b(?i:name|key)\\?[\"']?\s?[:=>]\s?\\?[\"']?(?P<name>[\w.-]++)\\?[\"']?(?:</name>|,)?\s*+"
    r"(?:\\?[\"'<]?(?i:value)\\?[\"']?\s?(?P<separator>[:=>]) ?|(?P<text>>))"
)
_QUOTED = re.compile(
    r'"""(.{0,9999}?)"""|"((?:[^"\\\n]|\\.)*+)"|\'((?:[^\'\n]|\'\')*+)\'|\\"((?:[^"\\\n]|\\[^"])*+)\\"', re.DOTALL
)
_BLOCK = re.compile(r"[|>][+-]?\r?\n(?P<indent> ++)([^\n]*+(?:\n(?P=indent)[^\n]*+)*+)")
_SCHEME = re.compile(r"(?:Bearer|Basic|[Tt]oken|ApiKey) ++")
_PLACEHOLDER = r"\$?\{\{[^{}\n]{0,200}+\}\}|\$\([^()\n]{0,200}+\)"
# Up to a space, the next pair of a connection string, or the quote or bracket that closes what is around it.
_ONE_WORD = re.compile(rf"(?:{_PLACEHOLDER}|(?![;&,][\w .-]{{1,40}}=|\\?[\"';,][\"';,)\]}}]{{0,9}}(?!\S))\S)*+")
_IN_QUERY = re.compile(r"[^\s&#\"'<>]*+")
_IN_ELEMENT = re.compile(r"\s*+((?:(?!\]\]>)[^<]){1,9999}+)(?:\]\]>)?</")
_MORE_WORDS = re.compile(r"(?:[ \t]++(?![-#|&>\\;])[^\s=]++)++(?=[ \t]*+(?:\r?\n|\Z|#))")
_LINE_END = re.compile(r";?[ \t]*+(?:\r?\n|\Z|#)")
_LINE_START = re.compile(r"(?:\A|\n)[ \t#;-]*+(?:export )?[\"']?\Z")


def mask_patterns(text: str) -> str:
    """The text with a mask in the place of each credential."""
    # Masks can end a value elsewhere than the credentials did. The result must be one that masking leaves alone.
    for _ in range(5):
        before, text = text, _replaced(text)
        if text == before:
            break
    return text


def password_flag(program: str) -> str | None:
    """The short flag by which a well-known program takes a password."""
    return _PASSWORD_FLAGS.get(program.rpartition("/")[2])


def _replaced(text: str) -> str:
    parts: list[str] = []
    done = 0
    for start, end in sorted((*_shaped(text), *_named(text), *_paired(text)), key=lambda span: (span[0], -span[1])):
        if start >= done:
            parts += (text[done:start], mask_of(text[start:end]))
        done = max(done, end)
    return "".join(parts) + text[done:]


def _shaped(text: str) -> Iterator[Span]:
    for shape in _SHAPES:
        yield from (found.span(1) for found in shape.finditer(text) if is_credential(Says.CREDENTIAL, found[1]))
    for shape in _LIKELY_SHAPES:
        yield from (found.span(1) for found in shape.finditer(text) if looks_generated(found[1]))
    for program in _PROGRAM.finditer(text):
        flag = re.compile(rf"[^\n;|&]{{0,300}}? {password_flag(program[1])} ?(?!-)").match(text, program.end())
        if flag:
            yield from _if_credential(text, Says.CREDENTIAL, _value(text, flag.end()))


def _if_credential(text: str, said: Says, span: Span) -> list[Span]:
    return [span] if is_credential(said, text[span[0] : span[1]]) else []


def _paired(text: str) -> Iterator[Span]:
    """Finds the values of pairs such as `name="password" value="..."`."""
    for pair in _PAIR.finditer(text):
        if (said := says(pair["name"])) is not Says.NOTHING:
            in_element = ">" in (pair["separator"], pair["text"])
            span = _element(text, pair.end()) if in_element else _value(text, pair.end(), to_line_end=True)
            yield from _if_credential(text, said, span)


def _named(text: str) -> Iterator[Span]:
    done = 0
    for found in _NAMED.finditer(text):
        if found.start() >= done and (span := _value_named_by(found, text)):
            done = span[1]
            yield span


def _value_named_by(found: re.Match[str], text: str) -> Span | None:
    name, separator, start = found["name"], found["separator"].strip(), found.end()
    before = text[max(0, found.start() - 1) : found.start()]
    in_query = separator == "=" and before in ("?", "&")
    said = Says.CREDENTIAL if in_query and name.lower() in _QUERY_CREDENTIALS else says(name)
    if said is Says.NOTHING:
        return None
    lead = text[max(0, found.start() - 80) : found.start()]
    starts_line = _LINE_START.search(lead) is not None
    is_quoted = _QUOTED.match(text, start) is not None
    if in_query and not is_quoted:
        span = _span(_IN_QUERY, text, start)
    elif separator.startswith(">"):
        span = _element(text, start) if before != "/" else (start, start)
    else:
        span = _value(text, start, to_line_end=starts_line and bool(separator))
    value = text[span[0] : span[1]]
    if separator == ":":
        # In a sentence, such as "cannot get token: timed out", a colon assigns nothing.
        is_header = before in ("'", '"') or name.lower() == "authorization"
        assigns = starts_line or is_header or (before != "/" and (is_quoted or looks_generated(value)))
    elif separator == ",":
        assigns = lead.endswith(("('", '("')) and is_quoted
    elif separator:
        assigns = True
    elif name.startswith("-"):
        assigns = not found["close"] and not value.startswith(("-", "\\", "|", "&", ">"))
    else:
        is_directive = starts_line and "\n" in text and _LINE_END.match(text, span[1]) is not None
        assigns = said is Says.CREDENTIAL and not found["close"] and before != "/" and (is_quoted or is_directive)
    opens_more = not is_quoted and value in ("{", "[", "{}", "[]", "(")
    return span if assigns and not opens_more and (value == MASK or is_credential(said, value)) else None


def _span(pattern: re.Pattern[str], text: str, start: int) -> Span:
    found = pattern.match(text, start)
    return found.span(found.lastindex or 0) if found else (start, start)


def _element(text: str, start: int) -> Span:
    return _span(_IN_ELEMENT, text, start)


def _value(text: str, start: int, to_line_end: bool = False) -> Span:
    """The value that starts here, without its quotes. One on a line of its own may have spaces."""
    for pattern in (_QUOTED, _BLOCK):
        if pattern.match(text, start):
            return _span(pattern, text, start)
    start = _span(_SCHEME, text, start)[1]
    end = _span(_ONE_WORD, text, start)[1]
    return start, _span(_MORE_WORDS, text, end)[1] if to_line_end else end
