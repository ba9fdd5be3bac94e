/* The library as a whole: its subscription, its ways into AMD's runtimes, and its switch. */
#include <link.h>
#include <pthread.h>
#include <string.h>

#include "compat/common/caller.h"
#include "compat/common/hsa_events.h"
#include "compat/roctracer/parts.h"

#ifdef GP_RT_HAS_HSA
#define HSA_EVENTS(call) gp_hsa_events_##call
#define HSA_EVENT_INTERESTS gp_hsa_event_interests()
#else
#define HSA_EVENTS(call) 0
#define HSA_EVENT_INTERESTS 0
#endif

/* A call's note: who wants its exit. */
enum {
    IS_TRACED = 1,
    HAS_EVENTS = 2
};

ROCTRACER_API bool OnLoad(void *tables, uint64_t version, uint64_t failure_count,
                          const char *const *failures);
ROCTRACER_API void OnUnload(void);

/* See backends/hsa/ways_in.c for the section. */
ROCTRACER_API const uint32_t HSA_AMD_TOOL_PRIORITY __attribute__((section(".rodata.priority"))) =
    50;

_Atomic bool gp_rt_is_stopped;

static struct gp_subscriber subscriber;
static _Atomic bool has_subscribed;
static void *_Atomic hsa_tables;
static _Atomic roctracer_start_cb_t on_start;
static _Atomic roctracer_stop_cb_t on_stop;
static _Thread_local const char *latest_error __attribute__((tls_model("initial-exec")));

/* ---- The subscriber ---- */

static bool is_used(uint32_t domain)
{
    return atomic_load_explicit(&gp_rt_domains[domain].is_used, memory_order_relaxed);
}

unsigned gp_wanted_hsa_events(void)
{
    unsigned wanted = 0;
    if (!is_used(ACTIVITY_DOMAIN_HSA_EVT) || gp_rt_is_stopped)
        return 0;
    for (uint32_t event = 0; event < gp_rt_domains[ACTIVITY_DOMAIN_HSA_EVT].operation_count;
         event++)
        wanted |= (unsigned)gp_rt_has_callback(gp_rt_route(ACTIVITY_DOMAIN_HSA_EVT, event))
                  << event;
    return wanted;
}

void gp_tell_hsa_event(unsigned event, const void *data)
{
    gp_rt_call_back(ACTIVITY_DOMAIN_HSA_EVT, event, data);
}

static bool entered(const struct gp_call *call, uint64_t *note)
{
    *note = gp_rt_entered(call) ? IS_TRACED : 0;
    if (GP_UNLIKELY(is_used(ACTIVITY_DOMAIN_HSA_EVT)) && HSA_EVENTS(entered(call)))
        *note |= HAS_EVENTS;
    return *note;
}

static void leaves(const struct gp_call *call, uint64_t *note)
{
    if (*note & HAS_EVENTS)
        (void)HSA_EVENTS(leaves(call));
    if (*note & IS_TRACED)
        gp_rt_leaves(call);
}

static bool caused(const struct gp_cause *cause, uint64_t *note)
{
    return gp_rt_caused(cause, note) || HSA_EVENTS(caused(cause));
}

static void submitted(const struct gp_submission *submission, uint64_t *note)
{
    gp_rt_submitted(submission, note);
    struct gp_rt_thread *thread = is_used(ACTIVITY_DOMAIN_HSA_EVT) ? gp_rt_thread() : NULL;
    if (thread) {
        thread->is_submitting = true;
        (void)HSA_EVENTS(submitted(submission));
        thread->is_submitting = false;
    }
}

static void ended(const struct gp_submission *submission)
{
    gp_rt_ended(submission, subscriber.place);
}

static struct gp_subscriber subscriber = {
    .entered = entered,
    .leaves = leaves,
    .marked = gp_rt_marked,
    .caused = caused,
    .submitted = submitted,
    .ended = ended,
#ifdef GP_RT_HAS_HSA
    .code_loaded = gp_hsa_events_code_loaded,
    .symbol_added = gp_hsa_events_symbol_added,
    .code_unloads = gp_hsa_events_code_unloads,
#endif
};

static void subscribe(void)
{
    has_subscribed = gp_subscribe_as(&subscriber, "libroctracer64");
}

static uint32_t gather_interests(void)
{
    uint32_t interests = HSA_EVENT_INTERESTS;
    for (uint32_t number = 0; number < GP_RT_DOMAIN_LIMIT; number++) {
        const struct gp_rt_domain *domain = &gp_rt_domains[number];
        if (!domain->is_used)
            continue;
        interests |= domain->interests;
        if (domain->interests & GP_HEARS_ALL_WORK && number != ACTIVITY_DOMAIN_HSA_OPS &&
            gp_rt_pool_of(&domain->routes[ROCTRACER_OP_BARRIER]))
            interests |= GP_HEARS_BARRIERS;
    }
    return gp_rt_is_stopped ? interests & GP_HEARS_MARKERS : interests;
}

static void update_interests(void)
{
    if (has_subscribed)
        gp_follow_interests(&subscriber, gather_interests);
}

void gp_rt_follow_routes(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, subscribe);
    update_interests();
}

void gp_rt_collect_work(void)
{
    GP_SHIELD_CALLER;
    const struct gp_rt_thread *thread = gp_rt_own_thread;
    bool wants_work = false;
    for (uint32_t domain = 0; domain < GP_RT_DOMAIN_LIMIT; domain++)
        wants_work |= is_used(domain) && gp_rt_domains[domain].interests & GP_HEARS_ALL_WORK;
    if (wants_work && has_subscribed && !(thread && (thread->delivered || thread->is_submitting)))
        gp_flush_news();
}

/* ---- AMD's runtimes ---- */

static int is_amds_runtime(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    return strstr(library->dlpi_name, "libamdhip64") ||
           strstr(library->dlpi_name, "libhsa-runtime64");
}

/* Hooking a runtime has a price, which PyTorch must not pay only for linking this library. AMD's
 * can be reached later on. The others cannot, and so are hooked at once. */
__attribute__((constructor)) static void start(void)
{
    if (!dl_iterate_phdr(is_amds_runtime, NULL))
        gp_rt_follow_routes();
}

static bool is_hsa(uint32_t domain)
{
    return domain == ACTIVITY_DOMAIN_HSA_API || domain == ACTIVITY_DOMAIN_HSA_OPS ||
           domain == ACTIVITY_DOMAIN_HSA_EVT;
}

void gp_rt_reach(uint32_t domain)
{
    GP_SHIELD_CALLER;
    if (has_subscribed && is_hsa(domain)) {
        __typeof__(gp_hsa_attach_late) *attach = gp_find_in_backend("hsa", "gp_hsa_attach_late");
        if (attach)
            attach(hsa_tables);
    } else if (has_subscribed &&
               (domain == ACTIVITY_DOMAIN_HIP_API || domain == ACTIVITY_DOMAIN_HIP_OPS)) {
        __typeof__(gp_hip_serve_tracer) *serve = gp_find_in_backend("hip", "gp_hip_serve_tracer");
        if (serve)
            serve(&gp_rt_hip_tracer);
    } else if (domain == ACTIVITY_DOMAIN_ROCTX) {
        update_interests(); /* libroctx64 may have come since */
    }
}

bool OnLoad(void *tables, uint64_t version, uint64_t failure_count, const char *const *failures)
{
    (void)version, (void)failure_count, (void)failures;
    hsa_tables = tables;
    for (uint32_t domain = 0; domain < GP_RT_DOMAIN_LIMIT; domain++)
        if (is_used(domain))
            gp_rt_reach(domain);
    return true;
}

void OnUnload(void)
{
    hsa_tables = NULL;
}

/* ---- The rest of the interface ---- */

roctracer_status_t gp_rt_fail(roctracer_status_t status, const char *why)
{
    latest_error = why;
    return status;
}

const char *roctracer_error_string(void)
{
    return latest_error ?: "";
}

uint32_t roctracer_version_major(void)
{
    return ROCTRACER_VERSION_MAJOR;
}

uint32_t roctracer_version_minor(void)
{
    return ROCTRACER_VERSION_MINOR;
}

static void switch_to(bool stops)
{
    if (atomic_exchange(&gp_rt_is_stopped, stops) == stops)
        return;
    update_interests();
    void (*tell)(void) = stops ? on_stop : on_start;
    if (tell)
        tell();
}

void roctracer_start(void)
{
    switch_to(false);
}

void roctracer_stop(void)
{
    switch_to(true);
}

roctracer_status_t roctracer_set_properties(roctracer_domain_t domain, void *properties)
{
    const roctracer_ext_properties_t *hooks = properties;
    if (domain == ACTIVITY_DOMAIN_ROCTX)
        return gp_rt_fail(ROCTRACER_STATUS_ERROR_INVALID_DOMAIN_ID, "rocTX has no properties");
    if (domain != ACTIVITY_DOMAIN_EXT_API)
        return gp_rt_check_domain(domain);
    if (!hooks)
        return gp_rt_fail(ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT, "the properties are NULL");
    on_start = hooks->start_cb;
    on_stop = hooks->stop_cb;
    return ROCTRACER_STATUS_SUCCESS;
}
