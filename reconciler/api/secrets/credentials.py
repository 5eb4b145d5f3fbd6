"""Whether a value is a credential, judged by the name of its field, variable, flag or key."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import Any


class Says(Enum):
    """What a name says of its value."""

    NOTHING = auto()
    # `key`, `auth`, `TOKEN_GITHUB`: a credential if it looks generated.
    MAYBE = auto()
    # `secret`, `credentials`: a credential, unless it reads like the name of a Secret.
    CREDENTIAL_OR_REFERENCE = auto()
    # `REDIS_AUTH`: a credential, unless it names a way to authenticate.
    CREDENTIAL_OR_METHOD = auto()
    CREDENTIAL = auto()


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PASSWORD_ENDINGS = ("password", "passwords", "passwd", "passphrase", "passcode", "pwd")
_CREDENTIAL_ENDINGS = ("token", "apikey", "apikeys", "secretkey", "accesskey", "privatekey", "licensekey", "authkey")
_CREDENTIALS = _set(
    "pass pw pgpass dbpass requirepass keypass storepass sshpass bindpw rootpw masterauth authorization "
    "dockerconfigjson dockercfg netrc psk salt pepper"
)
_SECRETS = _set("secret credential credentials creds")
_MAYBE = _set("key keys auth pat seed cookie tokens signature license dsn")
_HASHES = _set("checksum hash sha sha1 sha256 sha512 md5 digest")
# Before `key` or `secret`, these make it the credential itself.
_KEY_OWNERS = _set(
    "api access secret private license licence encryption encrypt signing master account client app application auth "
    "session cookie jwt hmac shared consumer subscription admin unseal webhook oauth oauth2 oidc fernet integration"
)
# Before `secret`, these make it the name of a Secret.
_REFERRING = _set(
    "pull tls ssl ca cert certs certificate credential credentials creds password token config kubeconfig external "
    "from env target source sealed"
)
# After a credential's word, these make the name one of a setting or a reference.
_SETTINGS = _set(
    "name names namespace ref refs reference file files filename path paths dir directory location mount volume url "
    "uri endpoint host server port address issuer audience audiences type kind class mode method methods scheme format "
    "algorithm encoding encoder encryption provider store backend source engine driver strategy policy header field "
    "param prefix suffix selector label labels annotation annotations template id ids arn version ttl timeout lifetime "
    "lifespan expiry expiration expires validity duration interval period age seconds minutes hours days length size "
    "limit count min max regex pattern enabled enable disabled required optional create stdin env var command user "
    "username email role scope scopes region description title message prompt text rotation reset authentication "
    "yaml yml json toml ini conf cfg properties xml html js ts py sh lua sql tpl tmpl md css go rb php rego"
)
# A name that starts so is a switch, or speaks of something that exists elsewhere.
_SWITCHES = _set("use enable disable no allow require automount skip is has create generate max min num show")
_NOT_SECRET = _set("existing public pub publishable")
_NGINX_UPSTREAMS = _set("proxy fastcgi uwsgi scgi grpc memcached")
# These say how the value is written, not what it is.
_FORMS = _set("value data string b64 base64 plain plaintext raw hex txt pem content contents")

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*")
_NUMBERED = _set("b64 base64 sha1 sha256 sha512 md5 oauth2")
_NO_VALUE = _set("true false yes no on off none null nil ~ enabled disabled required optional auto bearer basic")
_METHODS = _set(
    "anonymous apikey aws azure basic bearer cert certificate client cookie cram default digest external form gcp "
    "github gitlab google gssapi header iam internal jwt kerberos key kubernetes ldap local login md5 mtls native need "
    "none ntlm oauth oauth2 oidc openid password plain proxy rbac request require saml sasl scram session sha sha256 "
    "simple ssl sso tls token trust want webhook x509 256 512"
)
_PLACEHOLDER = (
    r"\$?\$\{[^{}:=]*+(?::[\w.]*+(?<=:)[=-]?)?\}|\$\([^()]*+\)|\$?\{\{.*?\}\}|\$[A-Z_][A-Z\d_]*+|\$__\w+\{[^{}]*+\}"
)
_STANDS_IN = re.compile(
    rf"(?:(?:Bearer|Basic|[Tt]oken) )?(?>[:/_. -]?(?:{_PLACEHOLDER}|\$\{{(?:env|file):[^{{}}]*+\}}))++"
    r"|<[\w :/#.-]++>|\*{3,}|(?:file://|\.)?(?:/[a-z._-][a-z\d._-]*+)++/?"
)
_REFERENCE = re.compile(r"[a-z]++\d?(?:[-./](?:[a-z]++\d?|[a-z\d]{1,3}(?![a-z\d])))++")
_METHOD_PIECE = re.compile(r"[^-_,\s]++")
_PIECE = re.compile(r"[^-_./\s]+")


def _words(name: str) -> list[str]:
    # The domain of an annotation says whose it is. `checksum/secret` has none.
    prefix, _, rest = name.rpartition("/")
    found = (word.lower() for word in _WORD.findall(rest if "." in prefix else name))
    return [word if word in _NUMBERED else word.rstrip("0123456789") for word in found]


@lru_cache(8192)
def says(name: str) -> Says:
    words = _words(name) if len(name) < 320 else []
    while len(words) > 1 and words[-1] in _FORMS:
        words.pop()
    if not words or not _NOT_SECRET.isdisjoint(words) or (len(words) > 1 and words[0] in _SWITCHES):
        return Says.NOTHING
    if not _HASHES.isdisjoint(words) and (words[0] in _HASHES or words[-1] in _HASHES):
        over_secret = any(_is_credential_word(word) or word in (*_SECRETS, "secrets", "auth") for word in words)
        return Says.CREDENTIAL if over_secret else Says.NOTHING
    if (said := _by_last_word(words, name.isupper())) is not None:
        return said
    for position, word in enumerate(words[:-1]):
        if _SETTINGS.isdisjoint(words[position + 1 :]):
            if word.endswith(_PASSWORD_ENDINGS) or words[position : position + 2] in (
                ["secret", "key"],
                ["api", "key"],
            ):
                return Says.CREDENTIAL
            if _is_credential_word(word) or word in _SECRETS or word == "key":
                return Says.MAYBE
    return Says.NOTHING


def _is_credential_word(word: str) -> bool:
    return word in _CREDENTIALS or word.endswith(_PASSWORD_ENDINGS + _CREDENTIAL_ENDINGS)


def _by_last_word(words: list[str], is_variable: bool) -> Says | None:
    before, last = ["", *words][-2:]
    if last == "pass" and before in _NGINX_UPSTREAMS and not is_variable:
        return Says.NOTHING
    if _is_credential_word(last) or (last == "id" and before == "secret" and is_variable):
        return Says.CREDENTIAL
    if last == "auth" and (is_variable or before in ("basic", "redis")):
        return Says.CREDENTIAL_OR_METHOD if is_variable else Says.CREDENTIAL_OR_REFERENCE
    if (before, last) == ("erlang", "cookie"):
        return Says.CREDENTIAL
    if last in ("key", "keys") and before in _KEY_OWNERS:
        # `passwordSecretKey` names a key of a Secret.
        return Says.MAYBE if before == "secret" and not _REFERRING.isdisjoint(words) else Says.CREDENTIAL
    if last in _SECRETS or last.endswith("secret"):
        if before in _REFERRING and not (is_variable and before == "token"):
            return Says.MAYBE
        is_value = is_variable or last not in _SECRETS or (before in _KEY_OWNERS and before != "auth")
        return Says.CREDENTIAL if is_value else Says.CREDENTIAL_OR_REFERENCE
    return Says.MAYBE if last in _MAYBE else None


def is_credential(said: Says, value: Any) -> bool:
    """Whether a scalar is a credential, under a name that says so much."""
    if said is Says.NOTHING or isinstance(value, bool) or not isinstance(value, str | int | float):
        return False
    text = str(value).strip()
    if not text or text.lower() in _NO_VALUE or (len(text) < 4 and text.isdigit()) or _STANDS_IN.fullmatch(text):
        return False
    if said is Says.MAYBE:
        return len(text) >= 12 and "://" not in text and looks_generated(text)
    if said is Says.CREDENTIAL_OR_METHOD:
        return "://" not in text and not all(piece.lower() in _METHODS for piece in _METHOD_PIECE.findall(text) or [""])
    return said is Says.CREDENTIAL or not _REFERENCE.fullmatch(text)


def looks_generated(text: str) -> bool:
    """Whether a text is one word, of which some piece mixes letters with digits, or upper with lower case."""
    if len(text.split(maxsplit=1)) > 1:
        return False
    for piece in _PIECE.findall(text[:200]):
        upper, lower, digits = (sum(map(test, piece)) for test in (str.isupper, str.islower, str.isdigit))
        if len(piece) >= 6 and ((digits and upper + lower) or min(upper, lower) * 3 >= len(piece)):
            return True
    return False


@lru_cache(8192)
def holds_credentials(name: str) -> bool:
    """Whether a mapping of this name, such as a chart's `secrets` or `secretEnv`, has credentials under any key."""
    words = set(_words(name)) if len(name) < 80 else set()
    holders = {"secrets", "passwords", "tokens", "credentials", "secure"}
    forms = {"env", "envs", "vars", "data", "values", "json", "extra", "app", "api", "string"}
    is_holder = not words.isdisjoint(holders) or ("secret" in words and len(words) > 1)
    return name == "stringData" or (is_holder and words <= {*holders, *forms, "secret"})


def is_setting(name: str) -> bool:
    """Whether a key among credentials is about them, as `name` and `mountPath` are."""
    words = _words(name)
    return not words or words[-1] in _SETTINGS or words[0] in _SWITCHES or words[0] == "existing" or words == ["key"]


def is_value_field(name: str) -> bool:
    """Whether a field holds the value for which its parent is named, as in `password: {value: ...}`."""
    return name.lower() in _FORMS or name == "default"
