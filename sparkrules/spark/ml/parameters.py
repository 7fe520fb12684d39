"""The parameters of the estimators and models. Most are the package's options, in Spark's spelling."""

import inspect
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, get_args

from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import HasPredictionCol

from sparkrules.errors import SparkrulesError
from sparkrules.options.declarations import Options
from sparkrules.options.spelling import python_spelling


def camel_case(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(word.capitalize() for word in others)


def parameter(name: str, doc: str, converter: Callable[[Any], Any] | None = None) -> Param:
    return Param(Params._dummy(), name, doc, converter)


def option_parameters(options: type[Options], names: Iterable[str]) -> Callable[[Any], Any]:
    """A class decorator that adds a parameter for each named option."""

    def add(cls: Any) -> Any:
        for name in names:
            doc = python_spelling(options.declarations()[name].help, camel_case)
            setattr(cls, camel_case(name), parameter(camel_case(name), doc, _as_json))
        return cls

    return add


def documented[Class: type](cls: Class) -> Class:
    """Spells out the `**params: Unpack[…]` of a class for `help` and `inspect`, with each one's default and meaning."""
    made: Any = cls
    signature, defaults = inspect.signature(made.__init__), made.defaults()
    *first, params = signature.parameters.values()
    kinds = {name: kind for name, kind in get_args(params.annotation)[0].__annotations__.items() if hasattr(cls, name)}
    keywords = [
        inspect.Parameter(name, params.KEYWORD_ONLY, default=defaults.get(name), annotation=kind)
        for name, kind in kinds.items()
    ]
    made.__init__.__signature__ = signature.replace(parameters=[*first, *keywords])
    entries = "".join(f"{name}\n    {getattr(cls, name).doc}\n" for name in kinds)
    made.__doc__ = (inspect.getdoc(cls) or "").replace("\nExamples\n", f"{entries}\nExamples\n", 1)
    return cls


@contextmanager
def spelled_as_parameters() -> Iterator[None]:
    """Errors name `minSupport`, and not `--min-support`."""
    try:
        yield
    except SparkrulesError as error:
        error.args = (python_spelling(error.command_line_message, camel_case),)
        raise


def _as_json(value: Any) -> Any:
    """Parameters are saved as JSON, and grids are often made with NumPy."""
    if isinstance(value, list | tuple | set):
        return [_as_json(each) for each in value]
    if isinstance(value, os.PathLike | Fraction):
        return str(value)
    return value.tolist() if hasattr(value, "tolist") else value


class BasketKeywords(TypedDict, total=False):
    """What every estimator and model takes."""

    itemsCol: str
    predictionCol: str
    engine: Literal["auto", "local", "spark"]
    workDir: str | None
    memory: int | str | None


class BasketParams(HasPredictionCol):
    """Each parameter `name` of a subclass gets `getName` and `setName`."""

    itemsCol = parameter("itemsCol", "The column that holds each basket as an array.", TypeConverters.toString)

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(**self.defaults())
        self.setParams(**params)

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        for name in dir(cls):
            if isinstance(getattr(cls, name, None), Param):
                _add_accessors(cls, name)

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {"itemsCol": "items", "predictionCol": "prediction"}

    def setParams(self, **params: Any) -> Self:
        for name in params:
            if not self.hasParam(name):
                raise TypeError(f"{type(self).__name__} has no parameter {name}.")
        return self._set(**{name: value for name, value in params.items() if value is not None})

    def option_values(self, names: Iterable[str]) -> dict[str, Any]:
        """The named options that have a value here."""
        return {name: self.getOrDefault(camel_case(name)) for name in names if self.isDefined(camel_case(name))}

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def _add_accessors(cls: type, name: str) -> None:
    suffix = name[0].upper() + name[1:]
    setattr(cls, f"get{suffix}", lambda self: self.getOrDefault(name))
    setattr(cls, f"set{suffix}", lambda self, value: self._set(**{name: value}))
