// Kernels that differ in the resources they need. Also built as a code object of its own.
#include "hip_user.h"

extern "C" __global__ void plain(float *data)
{
    data[threadIdx.x] *= 2;
}

extern "C" __global__ void with_scratch(float *data)
{
    volatile float kept[100];
    kept[threadIdx.x] = data[0];
    data[1] = kept[blockIdx.x];
}

extern "C" __global__ void with_registers(float *)
{
    asm volatile("" ::: "v98");
}

extern "C" __global__ void with_accumulators(float *)
{
    asm volatile("" ::: "v30", "a40");
}

template <typename T, int Count> __global__ void tiles::reverse(T *data)
{
    __shared__ T tile[Count];
    tile[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = tile[Count - 1 - threadIdx.x];
}

template __global__ void tiles::reverse<float, 768>(float *);
