"""Bytes to text, by kubectl's rule: UTF-8, unless a byte order mark says UTF-16."""

import webencodings


def decode(data: bytes, errors: str = "strict") -> str:
    text: str = webencodings.decode(data, webencodings.UTF8, errors)[0]
    return text
