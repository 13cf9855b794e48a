"""Compiling a helper only as far as its callers need.

Numba optimises every function on its own, turns it into machine code and wraps it for Python, and then does the first
two again within each caller. With helpers nested many deep, that is most of the wait on first use. Here a kernel that
is called by another is only translated, into a draft. The kernel that Python calls is then optimised once, as a whole.

This is the one place that uses Numba's private classes for dispatching and for libraries of code.
"""

from typing import Any, cast

from numba.core import compiler, types, typing
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import CPUDispatcher


class _Draft(JITCodeLibrary):
    """Code that is linked into other code, and never run as it is."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.helpers: list[_Draft] = []  # all that it calls, each after one of its callers

    def add_linking_library(self, library: Any) -> None:
        """Only the final kernel links the drafts. Or else a helper would be copied once for each level above it."""
        if not isinstance(library, _Draft):
            super().add_linking_library(library)
        elif library not in self.helpers:
            self.helpers.append(library)

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _without_values(kind: Any) -> Any:
    if isinstance(kind, types.BaseAnonymousTuple):
        return types.Tuple(list(map(_without_values, cast(Any, kind))))
    return types.unliteral(kind)


class Kernel(CPUDispatcher):
    _compiler: Any

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._drafts: dict[Any, Any] = {}

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Numba asks this for the type of a call from another kernel."""
        python_signature, args = self._compiler.fold_argument_types(args, kws)
        name, signature = self.py_func.__name__, self._draft_for(args).signature
        return (
            typing.make_concrete_template(name, key=name, signatures=[signature]),
            python_signature,
            args,
            {},
        )

    def get_overload(self, sig: Any) -> Any:
        """And this for the key under which the code of such a call is registered."""
        return self._draft_for(sig).fndesc

    def _draft_for(self, args: Any) -> Any:
        flags, target = cast(Any, compiler.Flags()), self.targetdescr.target_context
        self.targetdescr.options.parse_as_flags(flags, self.targetoptions)  # some may be the caller's
        flags.no_compile = flags.no_cpython_wrapper = True
        args = tuple(map(_without_values, args))  # or else each constant would get a copy of its own
        if (key := (args, flags.get_mangle_string())) not in self._drafts:
            library = _Draft(target.codegen(), self.py_func.__qualname__)
            draft = self._drafts[key] = compiler.compile_extra(
                self.typingctx, target, self.py_func, args, None, flags, {}, library
            )
            target.insert_user_function(draft.fndesc, draft.fndesc, [library, *library.helpers])
        return self._drafts[key]
