/* The structs in which some HIP calls describe their work, up to the last member that we read.
 * The names are HIP's, so that scripts/check-rocm-tables can compare the offsets. */
#ifndef GP_HIP_DESCRIPTORS_H
#define GP_HIP_DESCRIPTORS_H

#include <stdint.h>

struct gp_hipMemcpy3DParms {
    const void *srcArray;
    uint64_t srcPos[3];
    const void *srcPtr[4]; /* the address, then the pitch and two sizes */
    const void *dstArray;
    uint64_t dstPos[3];
    const void *dstPtr[4];
    uint64_t extent[3];
    uint32_t kind;
};

struct gp_hipMemcpy3DPeerParms {
    const void *srcArray;
    uint64_t srcPos[3];
    const void *srcPtr[4];
    int32_t srcDevice;
    const void *dstArray;
    uint64_t dstPos[3];
    const void *dstPtr[4];
    int32_t dstDevice;
    uint64_t extent[3];
};

struct gp_hip_Memcpy2D {
    uint64_t srcXInBytes, srcY;
    uint32_t srcMemoryType;
    const void *srcHost, *srcDevice, *srcArray;
    uint64_t srcPitch, dstXInBytes, dstY;
    uint32_t dstMemoryType;
    const void *dstHost, *dstDevice, *dstArray;
    uint64_t dstPitch, WidthInBytes, Height;
};

struct gp_HIP_MEMCPY3D {
    uint64_t srcXInBytes, srcY, srcZ, srcLOD;
    uint32_t srcMemoryType;
    const void *srcHost, *srcDevice, *srcArray;
    uint64_t srcPitch, srcHeight, dstXInBytes, dstY, dstZ, dstLOD;
    uint32_t dstMemoryType;
    const void *dstHost, *dstDevice, *dstArray;
    uint64_t dstPitch, dstHeight, WidthInBytes, Height, Depth;
};

struct gp_HIP_MEMCPY3D_5 { /* before HIP 6 */
    uint32_t srcXInBytes, srcY, srcZ, srcLOD, srcMemoryType;
    const void *srcHost, *srcDevice, *srcArray;
    uint32_t srcPitch, srcHeight, dstXInBytes, dstY, dstZ, dstLOD, dstMemoryType;
    const void *dstHost, *dstDevice, *dstArray;
    uint32_t dstPitch, dstHeight, WidthInBytes, Height, Depth;
};

struct gp_hipLaunchParams {
    const void *func;
    uint32_t gridDim[3], blockDim[3];
    const void *args;
    uint64_t sharedMem;
    const void *stream;
};

struct gp_hipFunctionLaunchParams {
    const void *function;
    uint32_t gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    const void *hStream;
};

struct gp_hipLaunchConfig_t {
    uint32_t gridDim[3], blockDim[3];
    uint64_t dynamicSmemBytes;
    const void *stream;
};

struct gp_HIP_LAUNCH_CONFIG {
    uint32_t gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    const void *hStream;
};

#endif
