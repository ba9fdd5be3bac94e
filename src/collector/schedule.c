#include "collector/schedule.h"

#include "format/clock.h"

bool gp_schedule_pauses(const struct gp_schedule *schedule, uint64_t elapsed_ns, uint64_t *lasts_ns)
{
    if (schedule->light.every_ns)
        return gp_light_pauses(schedule->light, gp_read_clock(CLOCK_REALTIME), lasts_ns);
    *lasts_ns = UINT64_MAX;
    for (size_t i = 0; i < schedule->periods.count; i++) {
        const struct gp_period *period = &schedule->periods.items[i];
        if (elapsed_ns < period->delay_ns) {
            *lasts_ns = period->delay_ns - elapsed_ns;
            return true;
        }
        elapsed_ns -= period->delay_ns;
        if (!period->gap_ns && !period->count)
            return !period->length_ns;
        uint64_t cycle_ns = period->length_ns + period->gap_ns;
        if (cycle_ns && (!period->count || elapsed_ns / cycle_ns < period->count)) {
            uint64_t into_ns = elapsed_ns % cycle_ns;
            bool pauses = into_ns >= period->length_ns;
            *lasts_ns = (pauses ? cycle_ns : period->length_ns) - into_ns;
            return pauses;
        }
        elapsed_ns -= cycle_ns * period->count;
    }
    return schedule->periods.count || schedule->starts_paused || schedule->awaits_range;
}
