"""The public interface of whichever mcrel Python imports, as plain data.

At a release: python tests/promises/interface.py > tests/promises/released/VERSION.json
"""

import inspect
import json

import click
import msgspec.inspect

import mcrel
from mcrel import cli, studies


def signature_of(function):
    """Each parameter's name, whether it may be given by position, and its default."""
    return [
        [name, parameter.kind.name, None if parameter.default is parameter.empty else repr(parameter.default)]
        for name, parameter in inspect.signature(function).parameters.items()
    ]


def names_of(module):
    """The signature of each public function, class and method, and None for the other attributes."""
    found = {}
    for name in module.__all__:
        value, path = getattr(module, name), f"{module.__name__}.{name}"
        if inspect.ismodule(value):
            found |= names_of(value)
        elif inspect.isclass(value) and issubclass(value, BaseException):
            found |= {f"{path}({base.__name__})": None for base in value.__mro__}
        else:
            found[path] = signature_of(value)
            if inspect.isclass(value):
                fields = (field for base in value.__mro__ for field in getattr(base, "__annotations__", ()))
                for attribute in sorted({*dir(value), *fields} - set(dir(tuple))):
                    member = getattr(value, attribute, None)
                    if not attribute.startswith("_"):
                        found[f"{path}.{attribute}"] = (
                            signature_of(member) if inspect.isroutine(member) else None
                        )
    return found


def flags():
    """By command and flag: its default, whether it is required, and its choices."""
    found = {}
    for name, command in cli.commands.commands.items():
        for position, parameter in enumerate(command.params):
            given = [*parameter.opts, *parameter.secondary_opts]
            default = parameter.to_info_dict()["default"]
            for flag in given if isinstance(parameter, click.Option) else [f"argument {position}"]:
                choices = list(getattr(parameter.type, "choices", ()))
                found[f"{name} {flag}"] = [repr(default), parameter.required, choices]
    return found


def keys_of(kind, path):
    """By dotted key: its default, or "required"."""
    if isinstance(kind, msgspec.inspect.StructType):
        found = {}
        for field in kind.fields:
            made = field.default_factory is not msgspec.NODEFAULT
            default = msgspec.to_builtins(field.default_factory()) if made else field.default
            found[f"{path}.{field.name}"] = "required" if field.required else repr(default)
            found |= keys_of(field.type, f"{path}.{field.name}")
        return found
    inner = getattr(kind, "types", ()) or filter(
        None, (getattr(kind, n, None) for n in ("item_type", "value_type"))
    )
    return {key: default for part in inner for key, default in keys_of(part, path).items()}


def interface():
    cards = {}
    for kind in studies.CARD_KINDS:
        card_type = studies.job_type(kind).card_type
        cards |= keys_of(msgspec.inspect.type_info(card_type), kind)
    return {"names": names_of(mcrel), "flags": flags(), "keys": cards}


if __name__ == "__main__":
    sections = [
        f' "{title}": {{\n'
        + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in entries.items())
        + "\n }"
        for title, entries in interface().items()
    ]
    print("{\n" + ",\n".join(sections) + "\n}")
