"""Git quotes remote URLs in its errors, and CI systems put tokens into them."""

import re

_USER_INFO = re.compile(r"(?<=://)[^\s/]*@")
_QUERY = re.compile(r"(://[^\s?'\"]*)\?[^\s'\"]*")


def without_credentials(text: str) -> str:
    return _QUERY.sub(r"\1?***", _USER_INFO.sub("***@", text))
