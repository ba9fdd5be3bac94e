// Has the name of a kernel of later HIP releases, and so is taken for it.
#include <hip/hip_runtime.h>

extern "C" __global__ void __amd_rocclr_fillBufferUnAligned()
{
}
