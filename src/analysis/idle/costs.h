/* What recording costs the program. These are the measurements in docs/performance.md. */
#ifndef GP_ANALYSIS_IDLE_COSTS_H
#define GP_ANALYSIS_IDLE_COSTS_H

#include "format/records.h"

#define GP_RANGE_COST_NS 30
#define GP_PROCESS_COST_NS 4800000
#define GP_CUDA_FLUSHES_NS 10000000 /* after the first synchronisations: BURST in cuda/flush.c */
#define GP_STORM_NS 10000 /* from launch to launch; with more, other code empties the caches */

static const struct gp_costs {
    uint32_t call_ns;
    uint32_t storm_launch_ns;
    uint32_t launch_ns;
    uint32_t process_ns;
} gp_costs[GP_API_COUNT] = {
    [GP_API_CUDA] = {380, 1600, 4100, 36000000},
    [GP_API_OPENCL] = {GP_RANGE_COST_NS, 1100, 1100, GP_PROCESS_COST_NS},
    [GP_API_HIP] = {35, 690, 690, GP_PROCESS_COST_NS},
    [GP_API_HSA] = {GP_RANGE_COST_NS, 690, 690, GP_PROCESS_COST_NS},
};

static inline const struct gp_costs *gp_costs_of(unsigned api)
{
    return &gp_costs[api < GP_API_COUNT ? api : GP_API_NONE];
}

/* `pace_ns` is the time since the launch before. */
static inline uint32_t gp_launch_cost(unsigned api, uint64_t pace_ns)
{
    const struct gp_costs *costs = gp_costs_of(api);
    return pace_ns < GP_STORM_NS ? costs->storm_launch_ns : costs->launch_ns;
}

#endif
