/* What is known about each function of the CUDA runtime and driver. */
#ifndef GP_CUDA_FUNCTIONS_H
#define GP_CUDA_FUNCTIONS_H

#include "agent/backend.h"

/* What the back end must do around a call, besides recording it. */
enum gp_cuda_role {
    GP_CUDA_PLAIN,
    GP_CUDA_NO_STATUS,
    GP_CUDA_KERNEL_LAUNCH,
    GP_CUDA_GRAPH_LAUNCH,
    GP_CUDA_COPY,
    GP_CUDA_SYNCHRONIZE,
    GP_CUDA_BEGIN_CAPTURE,
    GP_CUDA_END_CAPTURE,
    GP_CUDA_INSTANTIATE,
    GP_CUDA_START_PROFILER,
    GP_CUDA_STOP_PROFILER,
    GP_CUDA_DESTROY_CONTEXT
};

struct gp_cuda_function {
    struct gp_function definition;
    enum gp_cuda_role role;
};

/* From CUPTI's name for a function. NULL if `options` leave it out. It is never freed. */
struct gp_cuda_function *gp_cuda_select_function(const char *versioned_name,
                                                 const struct gp_options *options);

struct gp_cuda_signature {
    const char *versioned_name;
    const struct gp_parameter *parameters;
    uint16_t parameter_count;
    uint16_t arguments_size;
};

/* NULL if it has no parameters or is newer than our headers. signatures.py generates this. */
const struct gp_cuda_signature *gp_cuda_signature(const char *versioned_name);

/* For other libraries, and without CUPTI: the name of a callback id, or NULL. Also generated. */
GP_EXPORT const char *gp_cuda_call_name(bool is_of_driver, uint32_t operation);

#endif
