/* All of OpenCL that the system's headers know. wrappers.py reads this, preprocessed. */
#ifndef GP_OPENCL_API_H
#define GP_OPENCL_API_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_ENABLE_BETA_EXTENSIONS
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_0_APIS
#define CL_USE_DEPRECATED_OPENCL_2_1_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS

#pragma GCC visibility push(default) /* for clGetLayerInfo and clInitLayer */
#include <CL/cl_layer.h>
#pragma GCC visibility pop

#endif
