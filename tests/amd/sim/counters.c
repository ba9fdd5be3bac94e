/* gfx9 performance counter registers. Counters are device-wide, so kernels that overlap are
 * counted together. SQ_WAVES, GRBM_COUNT and GRBM_GUI_ACTIVE mean what they should; any other
 * event reads waves * event number in every shader engine and instance. */
#include "sim.h"

enum {
    GRBM_GFX_INDEX = 0xc200,
    CP_PERFMON_CNTL = 0xd808
};
enum {
    PERFMON_RESET,
    PERFMON_START,
    PERFMON_STOP
};
enum {
    GRBM,
    SQ,
    TA,
    TD,
    TCP,
    TCC,
    BLOCKS,
    MAX_SLOTS = 8,
    MAX_INSTANCES = 32
};
enum {
    EVENT_GRBM_COUNT = 0,
    EVENT_GRBM_GUI_ACTIVE = 2,
    EVENT_SQ_WAVES = 4,
    ENGINE_MHZ = 1700
};

static const struct {
    uint32_t select[MAX_SLOTS];
    uint32_t value, stride; /* slot i is read from value + i * stride (low) and the next register */
} blocks[BLOCKS] = {
    [GRBM] = {{0xd840, 0xd841}, 0xd040, 3},
    [SQ] = {{0xd9c0, 0xd9c1, 0xd9c2, 0xd9c3, 0xd9c4, 0xd9c5, 0xd9c6, 0xd9c7}, 0xd1c0, 2},
    [TA] = {{0xdac0, 0xdac2}, 0xd2c0, 2},
    [TD] = {{0xdb00, 0xdb02}, 0xd300, 2},
    [TCP] = {{0xdb40, 0xdb42, 0xdb44, 0xdb45}, 0xd340, 2},
    [TCC] = {{0xdb80, 0xdb82, 0xdb84, 0xdb85}, 0xd380, 2},
};

static struct counters {
    uint32_t index; /* GRBM_GFX_INDEX: which shader engine and instance registers refer to */
    uint16_t event[BLOCKS][MAX_SLOTS][MAX_INSTANCES];
    bool counting;
    uint64_t since, elapsed_ns, busy_ns, waves;
} gpus[MAX_GPUS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void control(struct counters *c, unsigned state)
{
    uint64_t now = now_ns();
    if (c->counting)
        c->elapsed_ns += now - c->since;
    if (state == PERFMON_RESET)
        c->elapsed_ns = c->busy_ns = c->waves = 0;
    c->counting = state == PERFMON_START;
    c->since = now;
}

static void select_event(struct counters *c, uint32_t reg, uint16_t event)
{
    bool broadcast = c->index >> 30 & 1;
    for (int b = 0; b < BLOCKS; b++)
        for (int slot = 0; slot < MAX_SLOTS; slot++)
            for (unsigned i = 0; blocks[b].select[slot] == reg && i < MAX_INSTANCES; i++)
                if (broadcast || i == (c->index & 0xff))
                    c->event[b][slot][i] = event;
}

void register_write(int gpu, uint32_t reg, uint32_t value)
{
    pthread_mutex_lock(&lock);
    if (reg == GRBM_GFX_INDEX)
        gpus[gpu].index = value;
    else if (reg == CP_PERFMON_CNTL)
        control(&gpus[gpu], value & 0xf);
    else
        select_event(&gpus[gpu], reg, value & 0x1ff);
    pthread_mutex_unlock(&lock);
}

static uint64_t count(const struct counters *c, int block, int slot)
{
    unsigned engine = c->index >> 16 & 0xff,
             event = c->event[block][slot][c->index % MAX_INSTANCES];
    if (block == GRBM && event == EVENT_GRBM_COUNT)
        return c->elapsed_ns * ENGINE_MHZ / 1000;
    if (block == GRBM && event == EVENT_GRBM_GUI_ACTIVE)
        return c->busy_ns * ENGINE_MHZ / 1000;
    if (block == SQ && event == EVENT_SQ_WAVES)
        return c->waves / GPU_SHADER_ENGINES + (engine < c->waves % GPU_SHADER_ENGINES);
    return c->waves * event;
}

uint32_t register_read(int gpu, uint32_t reg)
{
    uint32_t value = 0;
    pthread_mutex_lock(&lock);
    for (int b = 0; b < BLOCKS; b++) {
        for (int slot = 0; slot < MAX_SLOTS && blocks[b].select[slot]; slot++) {
            uint32_t half = reg - (blocks[b].value + slot * blocks[b].stride);
            if (half < 2)
                value = count(&gpus[gpu], b, slot) >> 32 * half;
        }
    }
    pthread_mutex_unlock(&lock);
    return value;
}

void counters_add_dispatch(int gpu, const struct dispatch *d)
{
    pthread_mutex_lock(&lock);
    if (gpus[gpu].counting) {
        gpus[gpu].waves += d->waves;
        gpus[gpu].busy_ns += d->end - d->begin;
    }
    pthread_mutex_unlock(&lock);
}
