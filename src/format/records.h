/* Event records: what a writer puts into a chunk. docs/format.md describes them.
 * Every number here is part of the file format: add at the end, never renumber. */
#ifndef GP_FORMAT_RECORDS_H
#define GP_FORMAT_RECORDS_H

#include <stddef.h>
#include <stdint.h>

#define GP_FORMAT_VERSION 5

/* A record is a head, a time, the 64-bit fields of its kind, and a blob padded to 8 bytes.
 * X(kind, fields): the comment gives `subject`; the fields; the blob. */
#define GP_RECORD_KINDS(X)                                                \
    X(THREAD, 0)      /* tid; -; thread name */                           \
    X(THREAD_END, 0)  /* -; -; - */                                       \
    X(THREAD_NAME, 0) /* tid; -; the name that the program gave it */     \
    X(PUSH, 0)        /* domain; -; text */                               \
    X(POP, 0)         /* domain; -; - */                                  \
    X(MARK, 0)        /* domain; -; text */                               \
    X(START, 1)       /* domain; range id; text */                        \
    X(STOP, 1)        /* -; range id; - */                                \
    X(CALL, 1)        /* function; launch id or 0; argument bytes */      \
    X(RETURN, 0)      /* result; -; 64-bit result, gp_call_facts */       \
    X(WORK, 2)        /* see gp_work_details; launch, duration; work */   \
    X(OPEN_SPANS, 0)  /* how many spans are open, carried or not; -; - */ \
    X(STACK, 0)       /* -; -; the frames of the CALL that follows */     \
    X(PC_SAMPLE, 2)   /* -; submission or 0, work-group; gp_sample */     \
    X(HOST_SAMPLE, 2) /* tid; weight, name id of the thread; frames */    \
    X(SWITCH, 2)      /* gp_switch_subject; launches traced, launches skipped; - */

enum gp_record_kind {
    GP_RECORD_NONE,
#define X(kind, fields) GP_RECORD_##kind,
    GP_RECORD_KINDS(X)
#undef X
    GP_RECORD_KIND_COUNT
};

enum gp_record_flag {
    GP_FLAG_CARRIED = 1,   /* THREAD, PUSH, CALL: repeats what an earlier chunk began */
    GP_FLAG_NO_RESULT = 2, /* RETURN: the function has no status */
    GP_FLAG_UNTIMED = 4,   /* WORK: launched, but its times are not known */
    GP_FLAG_FAILED = 8,    /* WORK: the runtime ended it with an error, or would not time it */
    GP_FLAG_CANCELLED = 16 /* WORK: the launch was refused; withdraws its announcement */
};

struct gp_record_head {
    uint8_t kind;
    uint8_t flags;
    uint16_t blob_size;
    uint32_t subject;
};

struct gp_record {
    struct gp_record_head head;
    uint64_t time;
    uint64_t fields[];
};

#define GP_MAX_FIELDS 2
#define GP_MAX_BLOB 16384 /* longer marker text is cut here */

static inline unsigned gp_record_field_count(unsigned kind)
{
    static const uint8_t counts[GP_RECORD_KIND_COUNT] = {0,
#define X(kind, fields) fields,
                                                         GP_RECORD_KINDS(X)
#undef X
    };
    return counts[kind];
}

static inline size_t gp_align8(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static inline size_t gp_record_size(unsigned kind, size_t blob_size)
{
    return sizeof(struct gp_record) + sizeof(uint64_t) * gp_record_field_count(kind) +
           gp_align8(blob_size);
}

/* Each domain has its own stack of ranges in each thread. Higher numbers are name ids. */
enum gp_domain {
    GP_DOMAIN_ROCTX,
    GP_DOMAIN_NVTX,
    GP_FIRST_NAME_ID = 16
};

/* Launch ids below this are a vendor library's own; the agent hands out the rest. */
#define GP_FIRST_AGENT_ID (UINT64_C(1) << 32)

#define GP_APIS(X) X(CUDA, "cuda") X(OPENCL, "opencl") X(HIP, "hip") X(HSA, "hsa")

enum gp_api {
    GP_API_NONE,
#define X(api, name) GP_API_##api,
    GP_APIS(X)
#undef X
    GP_API_COUNT
};

static inline const char *gp_api_name(unsigned api)
{
#define X(api, name) name,
    static const char *const names[] = {"", GP_APIS(X)};
#undef X
    return api < GP_API_COUNT ? names[api] : "";
}

enum gp_work_class {
    GP_WORK_KERNEL = 1,
    GP_WORK_COPY,    /* copies and fills */
    GP_WORK_COMMAND, /* all else that occupies the device; with a grid, a runtime's own kernel */
    GP_WORK_WAIT,    /* markers and barriers: timed, but the device is not busy with them */
    GP_WORK_SAMPLE   /* no work: what the whole device counted in that time */
};

#define GP_COPY_KINDS(X)                    \
    X(HOST_TO_DEVICE, "host_to_device")     \
    X(DEVICE_TO_HOST, "device_to_host")     \
    X(DEVICE_TO_DEVICE, "device_to_device") \
    X(HOST_TO_HOST, "host_to_host")         \
    X(FILL, "fill")

enum gp_copy_kind {
    GP_COPY_UNKNOWN,
#define X(kind, name) GP_COPY_##kind,
    GP_COPY_KINDS(X)
#undef X
    GP_COPY_KIND_COUNT
};

static inline const char *gp_copy_kind_name(unsigned kind)
{
#define X(kind, name) name,
    static const char *const names[] = {"", GP_COPY_KINDS(X)};
#undef X
    return kind < GP_COPY_KIND_COUNT ? names[kind] : "";
}

enum gp_work_flag {
    GP_WORK_HAS_RESOURCES = 1, /* shared_bytes, scratch_bytes and registers were measured */
    GP_WORK_HAS_BYTES = 2,
    GP_WORK_PAGEABLE = 4,     /* one side of the copy is pageable host memory */
    GP_WORK_UNANNOUNCED = 8,  /* other work than the one that its launch announced */
    GP_WORK_NEVER_TIMED = 16, /* with GP_FLAG_FAILED: it ran well, but its times were not taken */
    GP_WORK_TIMED_BY_COUNTER = 32, /* a counter gave its duration, and its begin is an estimate */
    GP_WORK_HAS_ACCUMULATORS = 64  /* accumulator_registers is known, even without a wave_size */
};

/* All about a piece of device work that tends to repeat. Later versions may add to its end. */
struct gp_work {
    uint8_t work_class;
    uint8_t api;
    uint8_t copy_kind;
    uint8_t flags;
    uint32_t name;   /* name id of the command, or the symbol of the kernel that did it; or 0 */
    uint32_t device; /* the program's own number */
    uint32_t stream;
    uint64_t bytes;
    uint64_t grid[3];  /* in work-items; 0 if unknown */
    uint32_t block[3]; /* 0 if the runtime chose */
    uint32_t shared_bytes;
    uint32_t scratch_bytes; /* per work-item */
    uint32_t registers;     /* on AMD, the architectural vector registers */
    uint32_t graph;         /* 0 outside graphs */
    uint32_t graph_node;
    /* From version 2 on */
    uint32_t queue; /* the hardware queue, from 1; 0 if unknown */
    uint16_t accumulator_registers;
    uint8_t scalar_registers;
    uint8_t wave_size; /* 0 if the last three are unknown */
};

/* Of a struct with the members of gp_work. */
#define GP_KNOWS_ACCUMULATORS(work) \
    ((work)->wave_size || (work)->accumulator_registers || (work)->flags & GP_WORK_HAS_ACCUMULATORS)

/* What differs from one piece of work to the next. Each member is 0 if it is unknown. If the
 * subject of a WORK record is not 0, this lies at that offset of the blob, and `size` bytes after
 * that come the counters. */
struct gp_work_details {
    uint16_t size;
    uint16_t counter_count;
    uint32_t tid; /* that submitted it */
    /* Its turn, from 1, among the kernels that the process submitted, with the runtime's own. It is
     * the key of a dispatch: the same in each pass of a program that repeats itself. */
    uint64_t submission;
    uint64_t submitted_ns;
    uint64_t noticed_ns;    /* when the host saw that it had ended */
    uint64_t packet;        /* 1 + its index in the queue */
    uint64_t kernel_object; /* the address of the kernel's descriptor */
    uint64_t signal;        /* the completion signal that it came with */
    uint32_t source;        /* of a copy: 1 + the number of a processor of the work's API */
    uint32_t target;
    /* From version 4 on, in a run that counts */
    uint64_t occurrence; /* its turn, from 1, among the submissions of the same kernel */
    uint16_t plan;       /* 1 + the index of the plan for its device */
    uint16_t pass;       /* if the filter chose it: the pass that it was to have, from 1 */
    uint32_t unused;
};

struct gp_stored_counter {
    uint32_t name; /* a name id */
    uint32_t pass; /* from 1; 0 if unknown */
    double value;  /* see gp_nan_with */
};

#define GP_MAX_COUNTERS 4000 /* of one dispatch: what a blob holds */

/* What is known of a call beyond its argument bytes. Facts follow the 64-bit result in the blob of
 * RETURN, without padding: each is this, then `size` bytes. Unknown subjects are skipped. */
struct gp_call_fact {
    uint8_t subject; /* the index of the parameter that points to this value, or one of below */
    uint8_t type;    /* enum gp_value_type */
    uint16_t size;
};

enum gp_fact_subject {
    GP_FACT_ARGUMENTS = 240, /* all of them, as text */
    GP_FACT_KERNEL,          /* u32 name id of the symbol that the call names */
    GP_FACT_STREAM,          /* u32 number of the stream that it names or creates */
    GP_FACT_PROCESSOR        /* u32 number of the processor whose memory it allocates */
};

_Static_assert(sizeof(struct gp_work_details) == 80, "part of the file format");
_Static_assert(sizeof(struct gp_record) == 16, "part of the file format");
_Static_assert(sizeof(struct gp_work) == 88, "part of the file format");

#endif
