/* The variables through which runtimes find the agent and the back ends. */
#ifndef GP_COLLECTOR_ENVIRONMENT_H
#define GP_COLLECTOR_ENVIRONMENT_H

#include <stdbool.h>

/* X(source, what it records). Its module is libgpuprof-<source>.so. */
#define GP_SOURCES(X)                                     \
    X("markers", "rocTX and NVTX ranges")                 \
    X("opencl", "OpenCL calls and commands")              \
    X("cuda", "CUDA calls, kernels and copies")           \
    X("hsa", "HSA calls, kernels and copies of AMD GPUs") \
    X("hip", "HIP calls, kernels and copies")

/* lib/gpuprof/<name> of this installation, wherever it was moved. The caller frees it. */
char *gp_installed_path(const char *name);

/* The module of a source, whether or not it was built. The caller frees it. */
char *gp_module_path(const char *source);

/* Adds to this process's environment what makes a runtime load the module of `source`, keeping
 * what is there. Returns NULL, or why it cannot be done and the remedy, which the caller frees:
 * the module was not built, or another tool has the runtime's only hook. */
char *gp_hook_source(const char *source);

/* Likewise for the agent itself and rocTX, through LD_PRELOAD. */
char *gp_hook_agent(bool with_roctx);

#endif
