#include "analysis/findings/usage.h"

#include <stdlib.h>

#include "analysis/counter_sums.h"
#include "analysis/idle/idle.h"
#include "analysis/ranks/places.h"

#define SETTING_UP_COPIES 3   /* of each size, within a factor of two */
#define LEAST_NARROW_NS 20000 /* a shorter kernel would gain little from more workgroups */
#define COLLECTIVE UINT64_MAX

static void add_to(struct gp_work_sum *sum, const struct gp_work_row *row)
{
    sum->count++;
    sum->bytes += row->what->bytes;
    sum->ns += row->end_ns - row->begin_ns;
}

/* Returns false if it is not narrow. A collective takes few workgroups on purpose. */
static bool add_if_narrow(struct gp_device_usage *device, const struct gp_work_row *row)
{
    double workgroups = gp_most_workgroups(row->what);
    if (2 * workgroups > device->compute_units || !row->name.id)
        return false;
    uint64_t ns = row->end_ns - row->begin_ns, *name_ns = GP_AT(device->ns_by_name, row->name.id);
    if (!*name_ns && gp_is_collective_kernel(row->name.text))
        *name_ns = COLLECTIVE;
    if (*name_ns == COLLECTIVE)
        return false;
    if (!device->narrow.count)
        device->wide_kernels = device->kernels;
    add_to(&device->narrow, row);
    device->filled_ns += (double)ns * workgroups / device->compute_units;
    *name_ns += ns;
    if (*name_ns > device->name_ns) {
        device->name = row->name.text;
        device->short_name = row->short_name.text;
        device->name_ns = *name_ns;
        device->workgroups = (uint64_t)workgroups;
    }
    return true;
}

static void take_kernel(struct gp_device_usage *device, const struct gp_work_row *row,
                        struct gp_busy_interval interval)
{
    if (!device->kernels.count) {
        const char *units = gp_property(row->stream->device->processor, "cu_count");
        device->compute_units = units ? (uint16_t)strtoul(units, NULL, 10) : 0;
    }
    bool is_narrow = row->end_ns - row->begin_ns >= LEAST_NARROW_NS && add_if_narrow(device, row);
    if (!is_narrow && device->narrow.count)
        gp_union_add(&device->wide_kernels, interval);
    gp_union_add(&device->kernels, interval);
    if (!device->copies.count)
        return;
    gp_union_add(&device->with_pageable, interval);
    gp_union_add(&device->with_serial, interval);
    device->rounds += device->follows_copy;
    device->follows_copy = false;
    device->looped = device->serial;
    device->looped_alone_ns = device->with_serial.covered_ns - device->with_pageable.covered_ns;
}

static void take_transfer(struct gp_device_usage *device, const struct gp_work_row *row,
                          struct gp_busy_interval interval)
{
    uint8_t *seen = &device->copies_by_size[63 - __builtin_clzll(row->what->bytes | 1)];
    bool is_pageable = row->what->flags & GP_WORK_PAGEABLE;
    if (*seen < SETTING_UP_COPIES) {
        ++*seen;
    } else if (is_pageable || device->kernels.count) {
        if (!device->copies.count)
            device->with_pageable = device->with_serial = device->kernels;
        add_to(is_pageable ? &device->pageable : &device->serial, row);
        if (is_pageable)
            gp_union_add(&device->with_pageable, interval);
        gp_union_add(&device->with_serial, interval);
        gp_union_add(&device->copies, interval);
        device->follows_copy = true;
    }
}

void gp_usage_take_work(struct gp_usage *usage, const struct gp_work_row *row)
{
    struct gp_device_usage *device = GP_AT(usage->devices, row->stream->device->physical);
    const struct gp_work *what = row->what;
    struct gp_busy_interval interval = {row->begin_ns, row->end_ns, what->work_class};
    uint64_t before_ns = device->all.covered_ns;
    gp_union_add(&device->all, interval);
    if (what->work_class == GP_WORK_KERNEL) {
        take_kernel(device, row, interval);
    } else if (gp_is_tiny_copy(what)) {
        add_to(&device->tiny, row);
        device->tiny_alone_ns += device->all.covered_ns - before_ns;
    } else if (what->work_class == GP_WORK_COPY && (what->copy_kind == GP_COPY_HOST_TO_DEVICE ||
                                                    what->copy_kind == GP_COPY_DEVICE_TO_HOST)) {
        take_transfer(device, row, interval);
    }
}

void gp_usage_end_host(struct gp_usage *usage, size_t device_count)
{
    for (size_t i = 0; i < device_count; i++)
        free(GP_AT(usage->devices, i)->ns_by_name.items);
}

#define NAMES(X) X(text, name) X(text, short_name)

void gp_usage_save(const struct gp_usage *usage, struct gp_parcel *parcel)
{
    GP_SAVE_EACH (parcel, usage->devices, i)
        GP_SAVE_WITH(parcel, usage->devices.items[i], NAMES);
}

void gp_usage_merge(struct gp_usage *usage, struct gp_parcel *parcel)
{
    GP_LOAD_EACH (parcel)
        GP_LOAD_WITH(parcel, *GP_APPEND(usage->devices), NAMES);
}
