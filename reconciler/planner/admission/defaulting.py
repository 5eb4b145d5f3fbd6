"""What the API server and the hub's Go code make of a spec on its way in."""

from typing import Any

from reconciler.api.meta import Json

_PYTHON_TYPES: dict[str, type] = {"string": str, "integer": int, "boolean": bool, "array": list, "object": dict}


def defaulted(value: Any, schema: Json) -> Any:
    """A copy without nulls, and with the schema's defaults under the parents that exist. Any value will do."""
    kind = type(value)
    if kind is dict:
        fields = schema.get("properties")
        if fields is None:
            return {name: child for name, child in value.items() if child is not None} if "type" in schema else value
        result = {}
        for name, child in value.items():
            if name not in fields:
                result[name] = child
            elif child is not None:
                result[name] = child if type(child) is str else defaulted(child, fields[name])
        for name, field in fields.items():
            if "default" in field and name not in result:
                result[name] = field["default"]
        return result
    if kind is list and "items" in schema:
        return [defaulted(child, schema["items"]) for child in value]
    return int(value) if kind is float and value.is_integer() and abs(value) < 2**63 else value


def known_fields(value: Any, schema: Json) -> Any:
    """The value as it looks through an API version that lacks some of its fields."""
    if isinstance(value, dict) and (fields := schema.get("properties")):
        return {name: known_fields(child, fields[name]) for name, child in value.items() if name in fields}
    if isinstance(value, list) and "items" in schema:
        return [known_fields(child, schema["items"]) for child in value]
    return value


def through_go(value: Any, schema: Json) -> Any:
    """A defaulted value after Go has read and written it: empty optional fields go, and required ones appear."""
    if type(value) is list and "items" in schema:
        items = schema["items"]
        return [through_go(_zero(items) if child is None else child, items) for child in value]
    if type(value) is not dict or (fields := schema.get("properties")) is None:
        return value
    required = schema.get("required", ())
    result = {}
    for name, child in value.items():
        if child and type(child) is str:
            result[name] = child
        elif name not in fields or name in required or child or not _is_omitted(child, fields[name]):
            result[name] = through_go(child, fields.get(name, {}))
        elif "default" in fields[name]:
            result[name] = fields[name]["default"]
    for name in required:
        # Go writes a missing list as null, which the schema then refuses.
        if name not in result and fields[name]["type"] != "array":
            result[name] = _zero(fields[name])
    return result


def _is_omitted(empty: Any, schema: Json) -> bool:
    """Whether Go omits an empty value. Structs and numbers are pointers in KubeFleet's types, so they stay."""
    type_ = schema.get("type")
    if not isinstance(type_, str) or type_ == "integer" or "properties" in schema:
        return False
    return type(empty) is _PYTHON_TYPES[type_]


def _zero(schema: Json) -> Any:
    return _PYTHON_TYPES[types_of(schema)[0]]()


def types_of(schema: Json) -> list[str]:
    return [schema["type"]] if isinstance(schema["type"], str) else schema["type"]


def with_placement_defaults(spec: Json, schema: Json) -> Json:
    """A defaulted ClusterResourcePlacement's spec after `SetPlacementDefaults`, which also creates parents."""
    spec = dict(through_go(spec, schema))
    strategy = _ensure(spec, "strategy", schema)
    _ensure(spec, "policy", schema)
    if isinstance(strategy, dict):
        if strategy.get("type") == "RollingUpdate":
            _ensure(strategy, "rollingUpdate", schema["properties"]["strategy"])
        applying = _ensure(strategy, "applyStrategy", schema["properties"]["strategy"])
        if isinstance(applying, dict):
            if applying.get("type") == "ServerSideApply":
                applying.setdefault("serverSideApplyConfig", {})
            if isinstance(applying.get("serverSideApplyConfig"), dict):
                applying["serverSideApplyConfig"].setdefault("force", False)
    return spec


def _ensure(parent: Json, name: str, schema: Json) -> Any:
    if name not in parent:
        parent[name] = defaulted({}, schema["properties"][name])
    return parent[name]


def repaired(value: Any, schema: Json) -> Any:
    """The nearest value that has the schema's types, so that the rules can still look at the rest of an object."""
    if "type" not in schema:
        return value
    if not any(type(value) is _PYTHON_TYPES[type_] for type_ in types_of(schema)):
        value = _zero(schema)
    if isinstance(value, list):
        return [repaired(child, schema["items"]) for child in value]
    if not isinstance(value, dict):
        return value
    if (fields := schema.get("properties")) is None:
        return {name: repaired(child, schema.get("additionalProperties", {})) for name, child in value.items()}
    present = [name for name in fields if name in value or name in schema.get("required", ())]
    return {name: repaired(value.get(name), fields[name]) for name in present}
