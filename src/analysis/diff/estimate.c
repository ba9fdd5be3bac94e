/* What a series took, and how far its own events say that this may be off. */
#include <math.h>
#include <stdlib.h>

#include "analysis/diff/diff.h"

#define PARTS 8 /* of a run on a GPU, whose spread is its error */

/* Shifts are logarithms of ratios, in steps of 1%. */
#define STEP 0.01
#define REACH 700
#define DOUBT 12 /* how much better a factor of 2 must fit than no change */

/* What differs from run to run, whatever an event's length. */
#define GPU_JITTER_NS 50
#define CPU_JITTER_NS 300

/* The errors of series with too few events, and what may befall a single event. */
#define GPU_GUESS 0.1
#define CPU_GUESS 0.5
#define GPU_STALL_NS 5e6
#define CPU_STALL_NS 2e8

const double gp_diff_noises[GP_DIFF_KIND_COUNT] = {
#define X(kind, key, heading, noise) noise,
    GP_DIFF_KINDS(X)
#undef X
};

/* ---- On a GPU, all of the time counts ---- */

/* The mean duration in each of the parts, and in all of them. */
static double split(const struct gp_series *series, double means[PARTS])
{
    double count = (double)(series->timed - 1), size = (double)series->block_size;
    double length = count / PARTS, sum = 0;
    for (int part = 0; part < PARTS; part++) {
        means[part] = 0;
        for (int block = 0; block < GP_DIFF_BLOCKS; block++) {
            double begin = block * size, end = fmin(begin + size, count);
            double shared = fmin(end, (part + 1) * length) - fmax(begin, part * length);
            if (shared > 0)
                means[part] += series->profile[block] * shared / (end - begin) / length;
        }
        sum += means[part];
    }
    return sum / PARTS;
}

/* Each part is set against the same part of the reference, so a program's phases are no noise. */
static struct gp_measured on_gpu(const struct gp_series *series, const struct gp_series *reference)
{
    double own[PARTS], other[PARTS] = {0}, squares = 0;
    double mean = split(series, own), other_mean = reference ? split(reference, other) : 0;
    for (int part = 0; part < PARTS; part++)
        squares += pow(own[part] - mean * (other_mean > 0 ? other[part] / other_mean : 1), 2);
    return (struct gp_measured){mean, .error = sqrt(squares / PARTS / (PARTS - 1))};
}

/* ---- On a CPU, durations gather at a few levels, such as one for each number of cores that joined
 * in. Other programs change how often each level occurs, and add a long tail; slower code moves the
 * levels. So the change is the shift that lays one distribution on the other. ---- */

static double median_of(const struct gp_series *series)
{
    return exp(series->profile[GP_DIFF_PERCENTILES / 2]);
}

/* Between the quartiles. */
static double spread_of(const struct gp_series *series)
{
    return series->profile[3 * GP_DIFF_PERCENTILES / 4] - series->profile[GP_DIFF_PERCENTILES / 4];
}

/* How many pairs of events differ by about each shift. Few events need more blur. */
static void correlate(const struct gp_series *series, const struct gp_series *reference,
                      double *density)
{
    int pairs[2 * REACH + 1] = {0};
    int blur = 2 + (int)(60 / GP_MIN(series->timed, reference->timed));
    for (int i = 0; i < GP_DIFF_PERCENTILES; i++)
        for (int j = 0; j < GP_DIFF_PERCENTILES; j++) {
            double shift = (series->profile[i] - reference->profile[j]) / STEP;
            pairs[(int)(fmax(-REACH, fmin(shift, REACH)) + REACH + 0.5)]++;
        }
    for (int at = 0; at <= 2 * REACH; at++)
        for (int near = GP_MAX(at - blur, 0); pairs[at] && near <= GP_MIN(at + blur, 2 * REACH);
             near++)
            density[near] += pairs[at] * (blur + 1 - fabs((double)(near - at)));
}

/* Several shifts may fit. A large one is believed only if it fits much better than a small one. */
static int likeliest_peak(const double *density)
{
    int at = REACH;
    double best = 0;
    for (int other = 0; other <= 2 * REACH; other++) {
        double doublings = fmin(abs(other - REACH) * STEP / M_LN2, 1);
        double score = density[other] ? density[other] / pow(DOUBT, doublings) : 0;
        at = score > best ? other : at;
        best = fmax(best, score);
    }
    while (at < 2 * REACH && density[at + 1] > density[at])
        at++;
    while (at > 0 && density[at - 1] > density[at])
        at--;
    return at;
}

static struct gp_measured on_cpu(const struct gp_series *series, const struct gp_series *reference)
{
    double median = median_of(reference ? reference : series);
    if (!reference)
        return (struct gp_measured){median, .error = median * spread_of(series) / 4};
    if (reference == series)
        return (struct gp_measured){.value = median};
    double density[2 * REACH + 1] = {0}, sum = 0, weight = 0;
    correlate(series, reference, density);
    int peak = likeliest_peak(density), first = peak, last = peak;
    while (first > 0 && density[first - 1] >= density[peak] / 2)
        first--;
    while (last < 2 * REACH && density[last + 1] >= density[peak] / 2)
        last++;
    for (int at = first; at <= last; at++) {
        sum += density[at] * (at - REACH);
        weight += density[at];
    }
    /* An interval of two or three errors spans the peak. Among few scattered events, that may be
     * there by chance. */
    double chance =
        spread_of(series) / (double)series->timed + spread_of(reference) / (double)reference->timed;
    double value = median * exp(STEP * sum / weight);
    return (struct gp_measured){value,
                                .error = value * hypot(STEP * (last - first) / 5, 1.5 * chance)};
}

struct gp_measured gp_diff_estimate(const struct gp_series *series,
                                    const struct gp_series *reference, enum gp_diff_kind kind)
{
    if (!series->timed)
        return (struct gp_measured){.value = NAN};
    if (reference && reference->timed < GP_DIFF_LEAST_EVENTS)
        reference = NULL;
    bool is_cpu = series->size_class, is_rough = series->timed < GP_DIFF_LEAST_EVENTS;
    double scale = (double)series->count, jitter = is_cpu ? CPU_JITTER_NS : GPU_JITTER_NS;
    double stall = is_cpu ? CPU_STALL_NS : GPU_STALL_NS;
    struct gp_measured one;
    if (kind == GP_DIFF_COUNTERS) {
        const struct gp_counter_sum *sum = &series->counter;
        one = (struct gp_measured){gp_counter_mean(sum),
                                   .error = (sum->most - sum->least) / 2 / sqrt(PARTS)};
        scale = 1, stall = 0, jitter = is_rough ? GPU_GUESS * fabs(one.value) : 0;
    } else if (is_rough) {
        one.value = is_cpu ? median_of(series) : (double)series->total_ns / (double)series->timed;
        one.error = one.value * (is_cpu ? CPU_GUESS : GPU_GUESS);
    } else {
        one = (is_cpu ? on_cpu : on_gpu)(series, reference);
    }
    double error = hypot(one.error, fmax(jitter, gp_diff_noises[kind] * fabs(one.value)));
    return (struct gp_measured){scale * one.value, scale * error, is_rough, is_rough * stall};
}

/* With t = sqrt(degrees) / tan(angle), the angle's density goes as sin^(degrees - 1). */
double gp_student_t(unsigned degrees, double probability)
{
    const double step = 1e-4;
    double left =
        probability * sqrt(M_PI) * exp(lgamma(degrees / 2.0) - lgamma(degrees / 2.0 + 0.5));
    int steps = 0;
    while (left > 0)
        left -= step * pow(sin(step * (steps++ + 0.5)), degrees - 1);
    return sqrt(degrees) / tan(step * steps);
}
