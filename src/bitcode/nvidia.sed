# Edits the text of NVIDIA's library where clang has no option for what Triton needs.

# This mark tells libdevice whether to flush denormals, and modules that disagree do not link.
# The library calls no libdevice.
/^!/ s/nvvm-reflect-ftz/anyshmem-unused/

# A function is not inlined into a kernel for another processor, and this code suits them all.
/^attributes / s/ "target-(cpu|features)"="[^"]*"//g

# With Triton's 32-bit pointers to the stack, LLVM crashes on a function that takes a structure by
# value. So none may remain.
/^define .* byval\(/ s/ #[0-9]+ / alwaysinline convergent nounwind /
