/* Describes a command from the arguments of its call, which the runtime has not checked yet, and
 * sees that it gets an event. */
#include <errno.h>
#include <stdlib.h>

#include "agent/windows.h"
#include "backends/opencl/sampling.h"
#include "format/clock.h"

static struct gp_map names_by_kernel;

void gp_cl_note_kernel(cl_kernel kernel)
{
    int saved_errno = errno;
    size_t size = 0;
    gp_cl.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);
    char *text = calloc(1, size + 1);
    uint32_t name = 0;
    if (text && !gp_cl.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, text, NULL))
        name = gp_name_id(text);
    free(text);
    /* Some programs make the kernel anew for each launch, mostly at the same address. */
    if (kernel && gp_map_get(&names_by_kernel, (uintptr_t)kernel) != name)
        gp_map_put(&names_by_kernel, (uintptr_t)kernel, name);
    if (gp_cl_records_samples)
        gp_cl_note_source_of(kernel);
    if (gp_has_subscribers())
        gp_cl_track_kernel(kernel, name);
    errno = saved_errno;
}

cl_int gp_cl_create_kernels(__typeof__(clCreateKernelsInProgram) *real, cl_program program,
                            cl_uint room, cl_kernel *kernels, cl_uint *count_ret)
{
    cl_uint own_count = 0;
    cl_uint *count = count_ret || !kernels ? count_ret : &own_count;
    cl_int status = real(program, room, kernels, count);
    for (cl_uint i = 0; status == CL_SUCCESS && kernels && i < *count && i < room; i++)
        gp_cl_note_kernel(kernels[i]);
    return status;
}

struct gp_work gp_cl_kernel(cl_kernel kernel, cl_uint dimensions, const size_t *grid,
                            const size_t *block)
{
    uint32_t name = (uint32_t)gp_map_get(&names_by_kernel, (uintptr_t)kernel);
    if (!grid || dimensions > 3)
        return (struct gp_work){.work_class = GP_WORK_KERNEL, .name = name};
#define ALONG(sizes, axis) (!(sizes) ? 0 : (axis) < dimensions ? (sizes)[axis] : 1)
    return (struct gp_work){.work_class = GP_WORK_KERNEL,
                            .name = name,
                            .grid = {ALONG(grid, 0), ALONG(grid, 1), ALONG(grid, 2)},
                            .block = {ALONG(block, 0), ALONG(block, 1), ALONG(block, 2)}};
#undef ALONG
}

struct gp_work gp_cl_copy(enum gp_copy_kind kind, uint64_t bytes)
{
    return (struct gp_work){
        .work_class = GP_WORK_COPY, .copy_kind = kind, .flags = GP_WORK_HAS_BYTES, .bytes = bytes};
}

struct gp_work gp_cl_copy_region(enum gp_copy_kind kind, cl_mem image, const size_t *region)
{
    int saved_errno = errno;
    size_t unit = 1;
    bool is_known = region && !(image && gp_cl.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE,
                                                              sizeof unit, &unit, NULL));
    errno = saved_errno;
    if (!is_known)
        return (struct gp_work){.work_class = GP_WORK_COPY, .copy_kind = kind};
    return gp_cl_copy(kind, (uint64_t)unit * region[0] * region[1] * region[2]);
}

struct gp_work gp_cl_command(enum gp_work_class work_class, const char *name)
{
    return (struct gp_work){.work_class = work_class, .name = gp_name_id(name)};
}

bool gp_cl_is_followed(const struct gp_cl_launch *launch)
{
    if (launch->published || gp_cl_counts || gp_cl_samples)
        return true;
    if (!gp_cl_is_recorded || !gp_is_paused())
        return gp_cl_is_recorded;
    if (gp_cl_options.light)
        gp_count_launch(false);
    return false;
}

void gp_cl_begin_launch(struct gp_cl_launch *launch, struct gp_function *function,
                        const void *arguments, cl_command_queue queue)
{
    int saved_errno = errno;
    struct gp_cl_stream stream = gp_cl_find_stream(queue);
    errno = saved_errno;
    launch->device = stream.device;
    launch->id = !gp_cl_is_recorded ? GP_MUTED_LAUNCH : stream.device ? gp_new_id() : 0;
    if (gp_cl_options.light)
        gp_count_launch(!(launch->id & GP_MUTED_LAUNCH));
    if (gp_cl_is_recorded)
        gp_call_enter(function, launch->id, arguments);
    if (stream.device) {
        launch->work.api = GP_API_OPENCL;
        launch->work.device = stream.device->number;
        launch->work.stream = stream.number;
        gp_work_launched(&launch->work, launch->id);
    }
    launch->call.begin_ns = gp_boot_ns();
}

cl_event gp_cl_take_event(struct gp_cl_launch *launch, cl_command_queue queue,
                          const cl_event *event)
{
    if (!event) { /* OpenCL 1.0's barriers have none; a marker behind one ends with it */
        gp_cl.clEnqueueMarker(queue, &launch->own_event);
        launch->call.end_ns = gp_boot_ns();
    } else if (event != &launch->own_event) {
        return gp_cl.clRetainEvent(*event) == CL_SUCCESS ? *event : NULL;
    }
    return launch->own_event;
}

void gp_cl_cancel_launch(struct gp_cl_launch *launch)
{
    if (launch->device)
        gp_work_cancelled(launch->id);
    if (launch->published) {
        gp_cl_lock();
        gp_cl_publish_end(launch, NULL);
        gp_cl_unlock();
    }
}

void gp_cl_end_launch(struct gp_cl_launch *launch, cl_int status, cl_command_queue queue,
                      const cl_event *event, bool blocked)
{
    launch->call.end_ns = gp_boot_ns();
    if (status != CL_SUCCESS)
        gp_cl_cancel_launch(launch);
    if (launch->dispatch)
        gp_cl_note_return(launch, status);
    if (gp_cl_is_recorded)
        gp_call_return(status);

    int saved_errno = errno;
    cl_event taken = status == CL_SUCCESS ? gp_cl_take_event(launch, queue, event) : NULL;
    if (status == CL_SUCCESS && !launch->device) {
        gp_count_loss(GP_LOSS_NO_MEMORY, gp_cl_is_recorded);
        if (taken)
            gp_cl.clReleaseEvent(taken);
    } else if (taken) {
        gp_cl_watch(launch, taken);
    } else if (status == CL_SUCCESS) {
        gp_cl_give_up(launch);
    }
    if (blocked)
        gp_cl_collect(&taken, taken != NULL);
    errno = saved_errno;
}
