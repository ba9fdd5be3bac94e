/* What a back end needs to serve subscribers. It publishes beside recording, and neither changes
 * the other: pauses, filters and --trace apply only to what is recorded. A function that says "no
 * lock" calls subscribers' hooks. All keep errno. */
#ifndef GP_AGENT_SUBSCRIBERS_PUBLISHING_H
#define GP_AGENT_SUBSCRIBERS_PUBLISHING_H

#include <stdatomic.h>

#include "agent/subscribers/news.h"

/* The sources hsa, cuda and opencl export one as gp_backend_module. Any member may be NULL, and all
 * are called whether or not the runtime has started, from any thread, with no lock held. */
struct gp_module {
    void (*list_devices)(void); /* with gp_add_device, and without starting the runtime */
    /* After the first gp_subscribe, and whenever the interests have changed. */
    void (*follow_interests)(void);
    /* Publishes the work that has ended, and then its samples. Its waits have a bound. */
    void (*flush)(void);
    /* For the devices of its kind, which for opencl is the CPU: as in subscribing.h */
    size_t (*offer_sampling)(const struct gp_device *device,
                             struct gp_sampling_configuration *offered, size_t room);
    enum gp_refusal (*reserve_sampling)(const struct gp_device *device,
                                        struct gp_sampling_rate rate);
    const struct gp_meter_functions *meters;
};

GP_EXPORT extern const struct gp_module gp_backend_module;

/* Those of all subscribers together. */
GP_EXPORT extern _Atomic uint32_t gp_interests;

static inline bool gp_is_heard(uint32_t interests)
{
    return GP_UNLIKELY(atomic_load_explicit(&gp_interests, memory_order_relaxed) & interests);
}

/* Once this is true it stays so, and gp_source_options is NULL for no source. The agent then drops
 * what a source that is not recorded gives it to record, but for foreign chunks. */
GP_EXPORT bool gp_has_subscribers(void);
GP_EXPORT bool gp_is_recorded(const char *source);

/* No lock. First of all, before asking for options or interests. */
GP_EXPORT void gp_publish_start(enum gp_api api);
GP_EXPORT void gp_publish_table(const char *name, uint64_t version, void *table);

/* ---- Devices and code. Descriptions are copied; NULL means out of memory. ---- */

/* The one of that identity, which is added if it is new. */
GP_EXPORT const struct gp_device *gp_add_device(const struct gp_device *description);
GP_EXPORT void gp_set_device_handle(const struct gp_device *device, uint64_t handle);

/* No lock. Code is kept track of from the first subscription on, whatever the interests. */
GP_EXPORT const struct gp_code *gp_publish_code(const struct gp_code *description);
GP_EXPORT const struct gp_symbol *gp_publish_symbol(const struct gp_code *code,
                                                    const struct gp_symbol *description);
GP_EXPORT void gp_publish_unloading(const struct gp_code *code); /* calls each module's flush */

/* ---- Calls and markers: no lock. Publish a call around its record, not inside it. ---- */

/* With gp_is_heard(GP_HEARS_CALLS(api)). `call` is copied. Only if true, the exit follows. */
GP_EXPORT bool gp_publish_entry(const struct gp_call *call);
/* Of the thread's innermost such call. `result` is NULL if there is none. `native` replaces that of
 * the entry, unless it is NULL. */
GP_EXPORT void gp_publish_exit(const int64_t *result, void *native);

GP_EXPORT void gp_publish_marker(const struct gp_marker *marker);

/* ---- Work. Causes and submissions are counted references; functions take NULL for either. ---- */

/* No lock. With gp_is_heard(GP_HEARS_WORK(api)), in the calling thread, after the call's entry.
 * NULL if nobody wants its work. It may wait, with a bound, for subscribers to catch up. */
GP_EXPORT struct gp_cause *gp_new_cause(enum gp_api api);
GP_EXPORT struct gp_cause *gp_hold_cause(struct gp_cause *cause);
GP_EXPORT void gp_release_cause(struct gp_cause *cause);

/* No lock. Returns NULL if the cause is. The one reference is used up by gp_publish_end. */
GP_EXPORT struct gp_submission *gp_publish_submission(struct gp_cause *cause,
                                                      const struct gp_submission *description);

/* The rest call no hook, so any lock may be held. Both times are 0 for work that failed, was
 * refused or will never be timed. */
GP_EXPORT void gp_publish_end(struct gp_submission *submission, uint64_t begin_ns, uint64_t end_ns);

/* For as long as samples of it may come. */
GP_EXPORT struct gp_submission *gp_hold_submission(struct gp_submission *submission);
GP_EXPORT void gp_release_submission(struct gp_submission *submission);

/* ---- Counters ---- */

/* Whether a subscriber that may count hears work at present. */
GP_EXPORT bool gp_may_be_asked_to_count(void);

/* After gp_publish_submission. `recorded` is what gp_choose_counters said, or NULL. Returns what to
 * measure, or NULL: that pass, or one that begins with its inputs. It lasts as long as the process,
 * and equal requests give the same pointer. */
GP_EXPORT const struct gp_count_pass *gp_counters_for(struct gp_submission *submission,
                                                      const struct gp_count_pass *recorded);

/* Before gp_publish_end. `values`, one for each of those inputs, are as for gp_work_counted. If
 * they are NULL, `why_not` is a lasting phrase. */
GP_EXPORT void gp_publish_counters(struct gp_submission *submission, const double *values,
                                   const char *why_not);

/* ---- Samples ---- */

/* What reserve_sampling has granted; NULL if nothing. */
GP_EXPORT const struct gp_sampling_rate *gp_requested_sampling(const struct gp_device *device);

/* Of one device. They are copied, and their submissions held. If subscribers are far behind, it
 * waits, with a bound, and then counts them as lost. */
GP_EXPORT void gp_publish_samples(const struct gp_live_sample *samples, size_t count,
                                  uint64_t lost);
GP_EXPORT bool gp_subscribers_are_behind(void); /* so that it would wait */

#endif
