/* The domains, and the functions that enable and disable their operations. */
#include "backends/opencl/operations.h"
#include "compat/roctracer/parts.h"
#include "hsa_operations.h"
#include "roctracer/roctracer_roctx.h"

#define HIP_WORK_OPERATIONS 3
#define HSA_WORK_OPERATIONS 4
#define HSA_EVENTS 6

#define DOMAIN(name, count, heard, ...)                                     \
    [ACTIVITY_DOMAIN_##name] = {.routes = (struct gp_rt_route[count]){{0}}, \
                                .operation_count = (count),                 \
                                .exists = true,                             \
                                .interests = (heard),                       \
                                __VA_ARGS__}
#define CALLS(api, count, more)                                                            \
    DOMAIN(api##_API, count, GP_HEARS_CALLS(GP_API_##api) | (more), .has_callbacks = true, \
           .has_activity = true)
#define WORK(api, count, more) \
    DOMAIN(api##_OPS, count, GP_HEARS_WORK(GP_API_##api) | (more), .has_activity = true)

struct gp_rt_domain gp_rt_domains[GP_RT_DOMAIN_LIMIT] = {
    CALLS(HSA, GP_RT_HSA_OPERATION_COUNT, 0),
    CALLS(HIP, GP_HIP_ID_LIMIT, GP_HEARS_HIP_DATA),
    CALLS(CUDA, GP_CALL_INDEX_LIMIT, 0),
    CALLS(OPENCL, GP_OPENCL_OPERATION_COUNT, 0),
    WORK(HSA, HSA_WORK_OPERATIONS, 0),
    WORK(HIP, HIP_WORK_OPERATIONS, GP_HEARS_CALLS(GP_API_HIP)), /* a copy's kind is its call's */
    WORK(CUDA, ROCTRACER_OP_NUMBER, 0),
    WORK(OPENCL, ROCTRACER_OP_NUMBER, 0),
    DOMAIN(ROCTX, ROCTX_API_ID_NUMBER, GP_HEARS_MARKERS, .has_callbacks = true),
    DOMAIN(HSA_EVT, HSA_EVENTS, 0, .has_callbacks = true),
    [ACTIVITY_DOMAIN_EXT_API] = {.exists = true},
};

/* Some operations of a domain. */
struct choice {
    uint32_t domain;
    uint32_t first, end;
};

roctracer_status_t gp_rt_check_domain(uint32_t domain)
{
    return domain < GP_RT_DOMAIN_LIMIT && gp_rt_domains[domain].exists
               ? ROCTRACER_STATUS_SUCCESS
               : gp_rt_fail(ROCTRACER_STATUS_ERROR_INVALID_DOMAIN_ID, "there is no such domain");
}

static struct choice one(uint32_t domain, uint32_t operation)
{
    return (struct choice){domain, operation, operation + 1};
}

static struct choice all(uint32_t domain)
{
    return (struct choice){domain, 0,
                           domain < GP_RT_DOMAIN_LIMIT ? gp_rt_domains[domain].operation_count : 0};
}

static roctracer_status_t check(struct choice choice)
{
    roctracer_status_t status = gp_rt_check_domain(choice.domain);
    if (!status &&
        (choice.first > choice.end || choice.end > gp_rt_domains[choice.domain].operation_count))
        return gp_rt_fail(ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT,
                          "the domain has no such operation");
    return status;
}

static void note_use(struct gp_rt_domain *domain)
{
    uint32_t unused = 0;
    while (unused < domain->operation_count && !gp_rt_pool_of(&domain->routes[unused]) &&
           !gp_rt_has_callback(&domain->routes[unused]))
        unused++;
    domain->is_used = unused < domain->operation_count;
}

/* It gives up the lock. */
static void finish_change(struct choice choice)
{
    struct gp_rt_domain *domain = &gp_rt_domains[choice.domain];
    bool was_used = domain->is_used;
    note_use(domain);
    bool is_new = domain->is_used && !was_used;
    gp_rt_unlock();
    gp_rt_follow_routes();
    if (is_new || (domain->is_used && !domain->was_reached)) {
        gp_rt_reach(choice.domain);
        domain->was_reached = true;
    }
}

/* ---- Callbacks ---- */

bool gp_rt_call_back(uint32_t domain, uint32_t operation, const void *data)
{
    const struct gp_rt_route *route = gp_rt_route(domain, operation);
    uint32_t version = route->version;
    activity_rtapi_callback_t callback = route->callback;
    void *argument = route->argument;
    if (GP_UNLIKELY(version & 1 || version != route->version)) {
        gp_rt_lock();
        callback = route->callback;
        argument = route->argument;
        gp_rt_unlock();
    }
    if (callback)
        callback(domain, operation, data, argument);
    return callback;
}

static roctracer_status_t set_callback(struct choice choice, activity_rtapi_callback_t callback,
                                       void *argument)
{
    roctracer_status_t status = check(choice);
    if (status || !gp_rt_domains[choice.domain].has_callbacks)
        return status;
    gp_rt_lock();
    for (uint32_t operation = choice.first; operation < choice.end; operation++) {
        struct gp_rt_route *route = &gp_rt_domains[choice.domain].routes[operation];
        route->version |= 1;
        route->callback = callback;
        route->argument = argument;
        route->version++;
    }
    finish_change(choice);
    return ROCTRACER_STATUS_SUCCESS;
}

static roctracer_status_t enable_callback(struct choice choice, activity_rtapi_callback_t callback,
                                          void *argument)
{
    if (callback)
        return set_callback(choice, callback, argument);
    return check(choice)
               ?: gp_rt_fail(ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT, "the callback is NULL");
}

roctracer_status_t roctracer_enable_op_callback(activity_domain_t domain, uint32_t op,
                                                activity_rtapi_callback_t callback, void *arg)
{
    return enable_callback(one(domain, op), callback, arg);
}

roctracer_status_t roctracer_enable_domain_callback(activity_domain_t domain,
                                                    activity_rtapi_callback_t callback, void *arg)
{
    return enable_callback(all(domain), callback, arg);
}

roctracer_status_t roctracer_disable_op_callback(activity_domain_t domain, uint32_t op)
{
    return set_callback(one(domain, op), NULL, NULL);
}

roctracer_status_t roctracer_disable_domain_callback(activity_domain_t domain)
{
    return set_callback(all(domain), NULL, NULL);
}

/* ---- Activity ---- */

static void set_pool(struct choice choice, uint32_t serial)
{
    struct gp_rt_domain *domain = &gp_rt_domains[choice.domain];
    for (uint32_t i = choice.first; domain->has_activity && i < choice.end; i++)
        domain->routes[i].pool = serial;
}

void gp_rt_unroute(uint32_t pool)
{
    for (struct gp_rt_domain *domain = gp_rt_domains; domain < gp_rt_domains + GP_RT_DOMAIN_LIMIT;
         domain++) {
        if (!domain->is_used)
            continue;
        for (uint32_t i = 0; i < domain->operation_count; i++)
            if (domain->routes[i].pool == pool)
                domain->routes[i].pool = 0;
        note_use(domain);
    }
}

/* Work that has ended belongs to the pool that it had then. */
static void settle_work(struct choice choice)
{
    const struct gp_rt_domain *domain = &gp_rt_domains[choice.domain];
    if (domain->is_used && domain->interests & GP_HEARS_ALL_WORK)
        gp_rt_collect_work();
}

static roctracer_status_t enable_activity(struct choice choice, const roctracer_pool_t *pool)
{
    roctracer_status_t status = check(choice);
    if (status || choice.first == choice.end)
        return status;
    settle_work(choice);
    uint32_t serial;
    gp_rt_lock();
    if (!(status = gp_rt_find_serial(pool, &serial)))
        set_pool(choice, serial);
    finish_change(choice);
    return status;
}

static roctracer_status_t disable_activity(struct choice choice)
{
    roctracer_status_t status = check(choice);
    if (status)
        return status;
    settle_work(choice);
    gp_rt_lock();
    set_pool(choice, 0);
    finish_change(choice);
    return ROCTRACER_STATUS_SUCCESS;
}

roctracer_status_t roctracer_enable_op_activity_expl(activity_domain_t domain, uint32_t op,
                                                     roctracer_pool_t *pool)
{
    return enable_activity(one(domain, op), pool);
}

roctracer_status_t roctracer_enable_op_activity(activity_domain_t domain, uint32_t op)
{
    return enable_activity(one(domain, op), NULL);
}

roctracer_status_t roctracer_enable_domain_activity_expl(activity_domain_t domain,
                                                         roctracer_pool_t *pool)
{
    return enable_activity(all(domain), pool);
}

roctracer_status_t roctracer_enable_domain_activity(activity_domain_t domain)
{
    return enable_activity(all(domain), NULL);
}

roctracer_status_t roctracer_disable_op_activity(activity_domain_t domain, uint32_t op)
{
    return disable_activity(one(domain, op));
}

roctracer_status_t roctracer_disable_domain_activity(activity_domain_t domain)
{
    return disable_activity(all(domain));
}
