"""numba's compiler without the steps that these kernels do not need, which are half of its time.

Each class only overrides or filters. If numba renames a step, that step runs again and compiling is merely slower.
"""

from types import SimpleNamespace

from llvmlite.binding import ModuleRef
from llvmlite.ir import Module
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager

# They rewrite syntax that no kernel uses, or inline what LLVM will inline anyway.
UNUSED_PASSES = ("with_lifting", "inline_closure_likes", "inline_inlinables", "inline_overloads")


class KernelLibrary(JITCodeLibrary):
    """Optimised once, as a whole, and not first function by function."""

    def _optimize_functions(self, module: ModuleRef) -> None:
        pass


class PartLibrary(KernelLibrary):
    """Only ever linked into kernels, so it needs no optimising and no machine code of its own."""

    codegen = SimpleNamespace(set_env=lambda *_: None)  # numba would write into that machine code

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class SmallPartLibrary(PartLibrary):
    """Its loops are neither unrolled nor vectorised."""

    def add_ir_module(self, module: Module) -> None:
        for function in module.functions:
            if not function.is_declaration:
                function.attributes.add("optsize")
        super().add_ir_module(module)


class KernelCompiler(Compiler):
    library_class = KernelLibrary

    def define_pipelines(self) -> list[PassManager]:
        self.state.library = self.library_class(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0].name() not in UNUSED_PASSES]
        return [pipeline]


class PartCompiler(KernelCompiler):
    library_class = PartLibrary


class SmallPartCompiler(KernelCompiler):
    library_class = SmallPartLibrary
