#include "backends/host/unwind.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "backends/host/places.h"

#define PAGE 4096
#define MAX_STEPS (2 * GP_MAX_FRAMES)
#define MAX_THREAD_STACK (UINT64_C(128) << 20) /* an unlimited one seems to reach to the heap */

#define ALWAYS_INLINE __attribute__((always_inline)) static inline
/* Stacks have guard zones and other threads' variables. */
#define UNSANITIZED __attribute__((no_sanitize("address", "thread", "alignment")))

/* The addresses from `begin` on, whose content is at `bytes`. */
struct stack {
    uint64_t begin;
    uint64_t size;
    const uint8_t *bytes;
};

/* The kernel reads the mask before it looks at the operation, which is none. */
static bool is_readable(uint64_t page)
{
    return syscall(SYS_rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) && errno == EINVAL;
}

UNSANITIZED size_t gp_copy_memory(void *copy, uint64_t address, size_t size)
{
    size_t done = 0;
    for (bool asks_kernel = true; done < size;) {
        uint64_t from = address + done;
        size_t part = PAGE - from % PAGE < size - done ? PAGE - from % PAGE : size - done;
        struct iovec to = {(uint8_t *)copy + done, size - done},
                     source = {(void *)from, size - done};
        if (asks_kernel) {
            long copied = syscall(SYS_process_vm_readv, getpid(), &to, 1, &source, 1, 0);
            if (copied >= 0 || errno == EFAULT)
                return copied < 0 ? 0 : (size_t)copied;
            asks_kernel = false; /* sandboxes that forbid perf events often forbid this too */
        }
        if (from < PAGE || !is_readable(from - from % PAGE))
            break;
        for (size_t i = 0; i < part; i++)
            ((uint8_t *)to.iov_base)[i] = ((const volatile uint8_t *)from)[i];
        done += part;
    }
    return done;
}

/* Off its own stack, a live thread is in a coroutine or a signal handler, or the frame is bad. */
UNSANITIZED ALWAYS_INLINE bool load(const struct stack *stack, bool is_live, uint64_t address,
                                    uint64_t *value)
{
    uint64_t offset = address - stack->begin, word;
    if (GP_LIKELY(offset < stack->size && stack->size - offset >= sizeof word))
        word = *(const volatile uint64_t *)(stack->bytes + offset);
    else if (!is_live || gp_copy_memory(&word, address, sizeof word) != sizeof word)
        return false;
    *value = word;
    return true;
}

UNSANITIZED ALWAYS_INLINE bool follow(struct gp_recipe recipe, const uint64_t *origins,
                                      const struct stack *stack, bool is_live, uint64_t *value)
{
    uint64_t sum = origins[recipe.origin] + recipe.offset;
    if (recipe.is_stored)
        return load(stack, is_live, sum, value);
    *value = sum;
    return true;
}

/* Returns the caller's pc, or 0. */
UNSANITIZED ALWAYS_INLINE uint64_t step_out(const struct gp_step *step, uint64_t *values,
                                            const struct stack *stack, bool is_live)
{
    uint64_t pc, fp = values[GP_FP], base = values[GP_BASE];
    if (!step->is_known || !follow(step->recipes[GP_SP], values, stack, is_live, &values[GP_CFA]) ||
        (values[GP_CFA] < values[GP_SP] && !step->leaves_signal) ||
        !follow(step->recipes[GP_RETURN], values, stack, is_live, &pc))
        return 0;
    /* In an epilogue the tables still give the slots that these were popped from. A copy of the
     * stack lacks those, and the registers are right as they are. */
    follow(step->recipes[GP_FP], values, stack, is_live, &fp);
    follow(step->recipes[GP_BASE], values, stack, is_live, &base);
    values[GP_SP] = values[GP_CFA];
    values[GP_FP] = fp;
    values[GP_BASE] = base;
    values[GP_RETURN] = values[GP_SCRATCH] = 0;
    return pc & GP_CODE_ADDRESS_MASK;
}

UNSANITIZED ALWAYS_INLINE size_t unwind(const struct gp_registers *registers, struct stack stack,
                                        bool is_launch, uint64_t *frames)
{
    uint32_t generation = gp_library_generation();
    uint64_t pc = registers->pc, values[GP_ORIGIN_COUNT] = {0};
    memcpy(values, registers->values, sizeof registers->values);
    size_t count = 0;
    bool has_reached_program = !is_launch;
    for (unsigned i = 0; generation && i < MAX_STEPS && count < GP_MAX_FRAMES - 1; i++) {
        struct gp_place place;
        gp_find_place(pc, generation, &place);
        if (!place.frame)
            break;
        if (has_reached_program || place.owner == GP_OF_PROGRAM) {
            has_reached_program = true;
            frames[count] = place.frame;
            count += !is_launch || place.owner != GP_OF_GPUPROF;
        } else if (place.owner == GP_OF_RUNTIME) { /* of those, only the outermost stays */
            frames[0] = place.frame;
            count = 1;
        }
        if (place.step.is_outermost)
            return count;
        if (!(pc = step_out(&place.step, values, &stack, is_launch)))
            break;
        pc -= !place.step.leaves_signal; /* a call may be the last instruction of its function */
    }
    frames[count] = 0;
    return count + 1;
}

UNSANITIZED size_t gp_unwind_copy(const struct gp_registers *registers, const void *copy,
                                  size_t size, uint64_t *frames)
{
    return unwind(registers, (struct stack){registers->values[GP_SP], size, copy}, false, frames);
}

/* The part of the thread's own stack that is in use; empty if it runs on another. */
static struct stack live_stack(uint64_t sp)
{
    static _Thread_local struct {
        bool is_sought;
        uint64_t end;
        size_t size;
    } own;
    pthread_attr_t attributes;
    if (!own.is_sought && (own.is_sought = true) &&
        !pthread_getattr_np(pthread_self(), &attributes)) {
        void *begin;
        pthread_attr_getstack(&attributes, &begin, &own.size);
        pthread_attr_destroy(&attributes);
        own.end = (uintptr_t)begin + own.size;
    }
    uint64_t used = own.end - sp;
    return (struct stack){sp, used <= own.size && used <= MAX_THREAD_STACK ? used : 0,
                          (const uint8_t *)sp};
}

UNSANITIZED size_t gp_unwind_launch(uint64_t *frames)
{
    struct gp_registers registers = {0};
    gp_read_registers(&registers);
    return unwind(&registers, live_stack(registers.values[GP_SP]), true, frames);
}
