// Code objects that differ only in the kernel's name.
#include <hip/hip_runtime.h>

extern "C" __global__ void NAME()
{
}
