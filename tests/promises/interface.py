"""The public interface of whichever mcrel Python imports, as plain data.

A release promises only what its user docs show: the README, docs/ apart from development.md, and public docstrings.
To record that: python tests/promises/interface.py > tests/promises/released/VERSION.json
"""

import inspect
import json
import pkgutil
import re
from pathlib import Path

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


def docstring_of(path):
    """Empty for a field, and for the bases of an exception."""
    try:
        value = pkgutil.resolve_name(path)
    except (AttributeError, ValueError):
        return ""
    is_own = callable(value) and value.__doc__ and not value.__doc__.startswith(f"{value.__name__}(")
    return inspect.cleandoc(value.__doc__) if is_own else ""


def is_described(word, docstring):
    """In backticks, as a keyword in an example, or at the head of an entry."""
    return bool(re.search(rf"`{word}\b|\b{word}=|^(\w+, )*{word}(, \w+)*\n    ", docstring, re.MULTILINE))


def shown_arguments(path, signature, pages):
    """Those that are described, with all that must be given or that stand before them."""
    name, docstring = path.rpartition(".")[2], docstring_of(path)
    calls = " ".join(re.findall(rf"\b{name}\(.*", pages))
    is_class = inspect.isclass(pkgutil.resolve_name(path))
    if is_class and not calls and "\nParameters\n" not in docstring:
        return None  # users only receive it
    shown = []
    for parameter in reversed(signature):
        word, kind, default = parameter
        is_needed = default is None or (
            kind.startswith("POSITIONAL") and any(later[1] == kind for later in shown)
        )
        if (
            is_needed
            or is_described(word, docstring)
            or f"`{word}`" in pages
            or re.search(rf"\b{word}\b", calls)
        ):
            shown.insert(0, parameter)
    return shown


def shown_names(names, pages):
    docstrings = {path: docstring_of(path) for path in names}
    text = "\n".join([pages, *docstrings.values()])

    def is_shown(path):
        owner, _, name = path.partition("(")[0].rpartition(".")
        if owner not in names:
            return re.search(rf"\b{name}\b", text)
        # An attribute is shown in a page's code, by its class, or by a function that returns that class.
        returned = f"\nReturns\n-------\n{owner.rpartition('.')[2]}\n"
        about = "\n".join([docstrings[owner], *(one for one in docstrings.values() if returned in one)])
        about = re.sub(r"(?s)\nParameters\n.*?\n\n", "\n", about)
        return is_shown(owner) and (
            re.search(rf"\.{name}\b", pages + about) or is_described(name, about) or ">>>" in docstrings[path]
        )

    return {
        path: signature and shown_arguments(path, signature, pages)
        for path, signature in names.items()
        if is_shown(path)
    }


def promised():
    """The part of the interface that the user docs show, or that must be given."""
    root, whole = Path(mcrel.__file__).parents[1], interface()
    files = [root / "README.md", *root.glob("docs/**/*.md"), *root.glob("docs/examples/*.py")]
    pages = "\n".join(file.read_text(encoding="utf-8") for file in files if file.name != "development.md")
    words = set(re.findall(r"[\w-]+", " ".join(re.findall(r"(?s)```.*?```|`.*?`", pages))))
    return {
        "names": shown_names(whole["names"], pages),
        "flags": {
            flag: about
            for flag, about in whole["flags"].items()
            if about[1] or flag.split()[1] in words | {"argument"}
        },
        "keys": {
            key: default
            for key, default in whole["keys"].items()
            if default == "required" or key.rpartition(".")[2] in words
        },
    }


if __name__ == "__main__":
    sections = [
        f' "{title}": {{\n'
        + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in entries.items())
        + "\n }"
        for title, entries in promised().items()
    ]
    print("{\n" + ",\n".join(sections) + "\n}")
