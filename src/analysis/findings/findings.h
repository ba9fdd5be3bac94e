/* What to fix, by the wall time that each could save. docs/findings.md has the rules. */
#ifndef GP_ANALYSIS_FINDINGS_FINDINGS_H
#define GP_ANALYSIS_FINDINGS_FINDINGS_H

#include "analysis/findings/steps.h"
#include "analysis/findings/usage.h"

/* X(kind, its key in JSON and CSV, its title,
 *   how its advice begins, and ends for CUDA, HIP, OpenCL and any other API) */
#define GP_FINDING_KINDS(X)                                                                        \
    X(LAUNCH, "launch_bound", "Launch-bound", "Fuse small kernels, give each more work, or ",      \
      "replay them as a CUDA graph.", "replay them as a HIP graph.",                               \
      "replay them from a command buffer.", "submit them in batches.")                             \
    X(HOST, "host_work", "The device is idle while the host works",                                \
      "Shorten that host work, or move it between a launch and the wait for its result", ".", ".", \
      ", after a clFlush.", ".")                                                                   \
    X(SYNC, "synchronisation", "Needless synchronisation",                                         \
      "Wait only where the host needs a result, and order the rest by ",                           \
      "streams and cudaStreamWaitEvent.", "streams and hipStreamWaitEvent.",                       \
      "in-order queues and event lists.", "queues and barriers.")                                  \
    X(PAGEABLE, "pageable_copies", "Copies of pageable memory",                                    \
      "Pin the host's buffers, so that copies are faster and can overlap kernels",                 \
      ": cudaMallocHost, or pin_memory in PyTorch.", ": hipHostMalloc, or pin_memory in PyTorch.", \
      ": CL_MEM_ALLOC_HOST_PTR.", ".")                                                             \
    X(TINY, "tiny_copies", "Tiny copies", "Keep the values on the device, or pack them into one ", \
      "cudaMemcpyAsync.", "hipMemcpyAsync.", "buffer and one transfer.", "copy.")                  \
    X(SERIAL, "serial_copies", "Copies that overlap no compute",                                   \
      "Copy the next round's data while kernels run, ",                                            \
      "with cudaMemcpyAsync on a second stream.", "with hipMemcpyAsync on a second stream.",       \
      "without blocking and on a second queue.", "on a queue of its own.")                         \
    X(ALLOCATION, "allocation", "Allocation inside the loop",                                      \
      "Allocate before the loop and reuse the ",                                                   \
      "memory, or take it from cudaMallocAsync's pool.",                                           \
      "memory, or take it from hipMallocAsync's pool.", "buffers, or sub-buffers of a large one.", \
      "memory.")                                                                                   \
    X(GRIDS, "small_grids", "Grids too small for the device", "Split the work into more ",         \
      "blocks, or run such kernels side by side on several streams.",                              \
      "blocks, or run such kernels side by side on several streams.",                              \
      "work-groups, with a larger global or a smaller local size.", "workgroups.")                 \
    X(STEPS, "slow_steps", "Slow steps",                                                           \
      "Compare the slowest with a usual one, by report --range or in a timeline.", "", "", "", "") \
    X(RANKS, "rank_imbalance", "Rank imbalance",                                                   \
      "Share the work out evenly, or find what slows that rank or its device.", "", "", "", "")

enum gp_finding_kind {
#define X(kind, ...) GP_FINDING_##kind,
    GP_FINDING_KINDS(X)
#undef X
    GP_FINDING_COUNT
};

struct gp_finding {
    enum gp_finding_kind kind;
    const char *key, *title, *advice;
    uint64_t saving_ns;
    uint64_t count; /* of gaps, copies, kernels, slow steps or waits; 0 if there is none to tell */
    const char *name;          /* of the range, call or kernel that it is most about; or NULL */
    uint64_t begin_ns, end_ns; /* its worst stretch, from the start of the recording; or both 0 */
    bool overlaps;             /* its time may be in another finding too */
    struct gp_bytes evidence;
};

/* Start it zeroed. `usage` and `steps` take the rows, and are saved and merged. */
struct gp_findings {
    struct gp_usage usage;
    struct gp_steps steps;

    /* Once finished */
    struct gp_finding list[GP_FINDING_COUNT]; /* the largest saving first */
    size_t count;
    uint64_t steady_ns; /* the run without start-up, warm-up, pauses and exit; 0 if not judged */
    char *note;         /* what was not looked for, and why; or NULL */
};

struct gp_summary;

/* Fills summary->findings, when all the rest is finished. */
void gp_findings_finish(struct gp_summary *summary);
void gp_findings_free(struct gp_findings *findings);

#endif
