/* Stands in for libcuda.so.1: one device, and the hook for a tool. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static _Atomic CUresult state = CUDA_ERROR_NOT_INITIALIZED;

static int setting(const char *name, int otherwise)
{
    const char *text = getenv(name);
    return text ? atoi(text) : otherwise;
}

CUresult cuInit(unsigned Flags)
{
    (void)Flags;
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    if (tool)
        ((int (*)(void))dlsym(tool, "InitializeInjection"))();
    state = setting("STAND_IN_INIT_RESULT", CUDA_SUCCESS);
    return state;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = setting("STAND_IN_DRIVER_VERSION", 13000);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_NO_DEVICE ? "no device" : "some error";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 1;
    return state;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return state;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    (void)dev;
    if (attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ||
        attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) {
        int capability = setting("STAND_IN_CAPABILITY", 0);
        *pi = attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? capability / 10
                                                                     : capability % 10;
        return capability ? state : CUDA_ERROR_INVALID_VALUE;
    }
    *pi = 5;
    bool is_known = attrib == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT ||
                    attrib == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE;
    return is_known ? state : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    snprintf(name, (size_t)len, "Stand-in %d", dev);
    return state;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    for (int i = 0; i < (int)sizeof uuid->bytes; i++)
        uuid->bytes[i] = (char)(dev + 0x11 * i);
    return state;
}
