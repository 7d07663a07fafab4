"""Flags, made from the library's declarations of its options."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from itertools import chain
from types import GenericAlias
from typing import Annotated, Any

import typer
from msgspec import inspect as types

from embaudit.config.file import nearest_config, read_config
from embaudit.config.options import Group, Option, alternatives, options_of
from embaudit.config.outputs import OUTPUTS
from embaudit.errors import InputError

_OF_EVERY_COMMAND = {
    "config": Option(
        Group.GATES, "Settings. Default: the nearest embaudit.toml or pyproject.toml.", "FILE", ("--config",)
    ),
    "no_config": Option(Group.GATES, "Read no file of settings.", flags=("--no-config",), type=bool),
    "verbose": Option(Group.OUTPUTS, "Show every metric, class and note.", flags=("-v", "--verbose"), type=bool),
}
_SINGLE = (str, int, float)
_METAVARS = {types.IntType: "N", types.FloatType: "X", types.DictType: "NAME=V"}
_PARSED_AS = {
    types.BoolType: bool,
    types.IntType: int,
    types.FloatType: float,
    types.ListType: list[str],
    types.DictType: list[str],
}


@dataclass(frozen=True)
class Flags:
    """What was typed, by the name of its option. `draws` says that an output needs a projection."""

    options: Mapping[str, Option]
    given: Mapping[str, Any]
    outputs: Mapping[str, str]
    draws: bool

    def input_paths(self) -> list[str]:
        return [value for name, value in self.given.items() if self.options[name].metavar.startswith("FILE")]

    def keywords(self) -> dict[str, Any]:
        """As the library's functions take them."""
        given = {name: _value(self.options[name], each) for name, each in self.given.items()}
        if "no_config" in given and "config" in given:
            raise InputError("--no-config contradicts --config. Drop one of them.")
        config = read_config(given["config"]) if "config" in given else None
        if config is None and "no_config" not in given:
            config = nearest_config()
        if self.draws and "coords" not in given and not (config and "project" in config.values):
            given.setdefault("project", "umap")
        return {name: value for name, value in given.items() if name not in _OF_EVERY_COMMAND} | {"config": config}


def with_flags(*declarers: Callable[..., Any], of_batch: bool = False) -> Callable[..., Callable[..., int]]:
    """Show Typer the options of `declarers`, and the outputs, in place of the command's parameter `flags`."""
    options = {name: option for each in declarers for name, option in options_of(each).items()} | _OF_EVERY_COMMAND
    for name, output in OUTPUTS.items():
        if output.module or of_batch:
            options[name] = Option(Group.OUTPUTS, output.help, "PATH", (f"--{name}",))

    def decorate(command: Callable[..., int]) -> Callable[..., int]:
        @wraps(command)
        def run(**typed: Any) -> int:
            given = {name: value for name in options if (value := typed.pop(name, None)) not in (None, [])}
            given |= {name: value[0] for name, value in given.items() if _parsed_as(options[name]) in _SINGLE}
            outputs = {name: given.pop(name) for name in OUTPUTS if name in given}
            return command(flags=Flags(options, given, outputs, "plot" in outputs), **typed)

        parameters = [each for each in inspect.signature(command).parameters.values() if each.name != "flags"]
        parameters += [_parameter(name, option) for name, option in options.items()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.options = options  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def leave_out_untyped(command: Callable[..., Any], words: Sequence[str]) -> Callable[..., Any]:
    """Typer takes 25 ms to build every flag. Help and suggestions need all, so all stay if any word is unknown."""
    signature = inspect.signature(command)
    typed = {word.partition("=")[0] for word in words if word[1:] and word[0] == "-"}
    flags = {name: option.flags for name, option in getattr(command, "options", {}).items()}
    if typed.issubset(chain(*flags.values())):
        kept = [each for name, each in signature.parameters.items() if name not in flags or typed & {*flags[name]}]
        command.__signature__ = signature.replace(parameters=kept)  # type: ignore[attr-defined]
    return command


def _parameter(name: str, option: Option) -> inspect.Parameter:
    """Its default is None, so that a flag that was not given leaves the file's value alone."""
    kinds = alternatives(types.type_info(option.type))
    parsed_as = _parsed_as(option)
    words = [word for each in kinds for word in getattr(each, "values", [_METAVARS.get(type(each), "NAME")])]
    metavar = None if parsed_as is bool else option.metavar or "|".join(words)
    help = f"{option.help} Default: {option.default}." if type(option.default) in (str, int, float) else option.help
    flag = typer.Option(*option.flags, metavar=metavar, help=help, show_default=False, rich_help_panel=option.group)
    if parsed_as in _SINGLE:  # taken as a list, to see whether it is repeated
        parsed_as, flag.callback = GenericAlias(list, parsed_as), _once
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[parsed_as, flag])


def _parsed_as(option: Option) -> Any:
    kind, *others = alternatives(types.type_info(option.type))
    return str if others or option.parse else _PARSED_AS.get(type(kind), str)


def _once(values: list[Any] | None) -> list[Any] | None:
    if values and len(set(values)) > 1:
        raise typer.BadParameter(f"it is given more than once, as {' and '.join(map(str, values))}. Keep one.")
    return values


def _value(option: Option, typed: Any) -> Any:
    match alternatives(types.type_info(option.type)):
        case [types.DictType()]:
            return _bounds(option.flag, typed)
        case [types.IntType(), types.LiteralType()] if (digits := typed.replace(",", "").replace("_", "")).isdecimal():
            return int(digits[:20])
        case [*_, types.LiteralType()]:
            return typed.lower()
    return typed


def _bounds(flag: str, pairs: list[str]) -> dict[str, float]:
    bounds: dict[str, float] = {}
    for pair in pairs:
        metric, _, text = (part.strip() for part in pair.rpartition("="))
        try:
            bound = float(text if metric else "")
        except ValueError:
            raise InputError(f"{flag} {pair} is not NAME=NUMBER. Write it like {flag} nn_agreement=0.9.") from None
        if metric in bounds and bounds[metric] != bound:
            raise InputError(f"{flag} {metric} is given twice, with different bounds. Keep one.")
        bounds[metric] = bound
    return bounds
