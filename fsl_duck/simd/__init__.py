"""What the engines and metrics need of numba beyond plain loops.

`compiling` has the decorators and the hints to the compiler. `lanes` has the vector values, which
`bits`, `layout` and `powers` build on. Each operation is a Python function, which defines it and
runs when numba is switched off, followed by the LLVM code that `lowering` gives it in a kernel.
"""
