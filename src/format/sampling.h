/* Samples of kernels and of the host: what a run asks for, and what is stored of them. */
#ifndef GP_FORMAT_SAMPLING_H
#define GP_FORMAT_SAMPLING_H

#include <stdbool.h>
#include <stdint.h>

#define GP_SAMPLING_FILE "sampling" /* a struct gp_sampling, beside the run file */
#define GP_SYMBOLS_FILE "symbols"   /* in a run's folder, once it has ended */
#define GP_CODE_FOLDER "code"       /* in the recording: files named by their content */
#define GP_SAVED_FILE_NAME "%016" PRIx64 "-%" PRIu64 /* gp_hash from 0, and size */

/* In the order of preference. */
#define GP_SAMPLING_METHODS(X)  \
    X(STOCHASTIC, "stochastic") \
    X(HOST_TRAP, "host_trap")   \
    X(CONTINUOUS, "continuous") \
    X(PERF_EVENT, "perf_event")

#define GP_SAMPLING_UNITS(X) X(NS, "ns") X(CYCLES, "cycles") X(INSTRUCTIONS, "instructions")

enum gp_sampling_method {
    GP_METHOD_ANY,
#define X(method, name) GP_METHOD_##method,
    GP_SAMPLING_METHODS(X)
#undef X
    GP_METHOD_COUNT
};

enum gp_sampling_unit {
    GP_EVERY_ANY,
#define X(unit, name) GP_EVERY_##unit,
    GP_SAMPLING_UNITS(X)
#undef X
    GP_EVERY_COUNT
};

#define X(item, name) name,
static inline const char *gp_sampling_method_name(unsigned method)
{
    static const char *const names[] = {"", GP_SAMPLING_METHODS(X)};
    return method < GP_METHOD_COUNT ? names[method] : "";
}

static inline const char *gp_sampling_unit_name(unsigned unit)
{
    static const char *const names[] = {"", GP_SAMPLING_UNITS(X)};
    return unit < GP_EVERY_COUNT ? names[unit] : "";
}
#undef X

/* In a request, a member that is 0 is left to the device. */
struct gp_sampling_rate {
    uint32_t method;
    uint32_t unit;
    uint64_t interval;
};

/* One way in which a device can be sampled. */
struct gp_sampling_configuration {
    struct gp_sampling_rate usual; /* with the interval that gpuprof takes unless told */
    uint64_t least_interval;
    uint64_t most_interval;
    uint32_t needs_power_of_two;
};

static inline bool gp_allows_sampling(const struct gp_sampling_configuration *configuration,
                                      struct gp_sampling_rate rate)
{
    return rate.method == configuration->usual.method && rate.unit == configuration->usual.unit &&
           rate.interval >= configuration->least_interval &&
           rate.interval <= configuration->most_interval &&
           !(configuration->needs_power_of_two && rate.interval & (rate.interval - 1));
}

/* What a device offers once its rate is settled. */
static inline struct gp_sampling_configuration gp_only_sampling(struct gp_sampling_rate rate)
{
    return (struct gp_sampling_configuration){rate, rate.interval, rate.interval, false};
}

struct gp_sampling {
    uint32_t samples_kernels;
    uint32_t keeps_stacks; /* of launches */
    struct gp_sampling_rate kernel_rate;
    uint64_t host_interval_ns; /* of a thread's CPU time; 0 for no samples of the host */
    char code_folder[4096];    /* as the agents find it */
    uint64_t checksum;
};

/* The body of GP_DEFINE_CODE. Each pair names a file of GP_CODE_FOLDER; none if its size is 0. */
struct gp_code_definition {
    uint64_t hash;
    uint64_t size;
    uint64_t source_hash;
    uint64_t source_size;
};

enum gp_sample_flag {
    GP_SAMPLE_HAS_TIME = 1, /* else the record's time is when the host fetched it */
    GP_SAMPLE_HAS_MASK = 2,
    GP_SAMPLE_HAS_GROUP = 4,
    GP_SAMPLE_HAS_ISSUE =
        8, /* the hardware said whether the wave issued, and how many there were */
    GP_SAMPLE_ISSUED = 16,
    GP_SAMPLE_OF_RUNTIME = 32 /* in a kernel that the runtime ran for itself, such as a copy's */
};

/* All about a sample of a kernel that tends to repeat. Later versions may add to its end. */
struct gp_sample {
    uint8_t api;
    uint8_t flags;
    uint16_t wave_count; /* on its compute unit */
    uint32_t device;     /* as in gp_work */
    uint32_t code;       /* a code id; 0 if it lies in no known code */
    /* A name id, where each function's addresses begin at 0, as in a cubin. Else 0, and `offset` is
     * an address of the ELF file. */
    uint32_t function;
    uint64_t offset;
    uint64_t execution_mask;
    uint32_t count; /* how many alike it stands for */
    uint32_t stall; /* name ids, or 0 */
    uint32_t instruction_type;
    uint32_t unused;
};

static inline uint64_t gp_pack_group(uint32_t x, uint32_t y, uint32_t z)
{
    return x | (uint64_t)(y & UINT16_MAX) << 32 | (uint64_t)z << 48;
}

/* A stack is u64 frames, innermost first. Each is a module id and an address of that ELF file,
 * which for a caller lies inside its call. Module 0 stands for code that is in no file. */
#define GP_MAX_FRAMES 256
#define GP_FRAME_ADDRESS_BITS 40

static inline uint64_t gp_frame(uint32_t module, uint64_t address)
{
    return module ? (uint64_t)module << GP_FRAME_ADDRESS_BITS |
                        (address & ((UINT64_C(1) << GP_FRAME_ADDRESS_BITS) - 1))
                  : 0;
}

_Static_assert(sizeof(struct gp_sample) == 48, "part of the file format");

#endif
