/* Uses rocTX as the scenario named by its argument says, and prints what the calls returned.
 * It is built as C and as C++, and against our library and stand-ins for AMD's. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __cplusplus
#include <roctx.h>
#else
#include <roctracer/roctx.h>
#endif

static void show(long long value)
{
    printf("%lld\n", value);
}

static void show_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    show(now.tv_sec * 1000000000LL + now.tv_nsec);
}

static void *other_thread(void *id)
{
    show(roctxRangePop());
    show(roctxRangePush("other thread"));
    roctxRangeStop(*(roctx_range_id_t *)id);
    show(roctxRangePop());
    return NULL;
}

static void nest(void)
{
    show(roctxRangePop());
    show(roctxRangePush("outer"));
    show(roctxRangePush("inner"));
    roctxMark("instant");
    roctx_range_id_t first = roctxRangeStart("first"), second = roctxRangeStart("second");
    show((long long)first);
    show((long long)second);
    pthread_t thread;
    pthread_create(&thread, NULL, other_thread, &first);
    pthread_join(thread, NULL);
    show(roctxRangePop());
    show(roctxRangePop());
    show(roctxRangePop());
    roctxRangeStop(second);
}

static void timed(void)
{
    const struct timespec pause = {0, 20000000};
    show_time();
    nanosleep(&pause, NULL);
    roctxRangePush("timed");
    nanosleep(&pause, NULL);
    show_time();
    nanosleep(&pause, NULL);
    roctxRangePop();
    nanosleep(&pause, NULL);
    show_time();
}

static void named(const char *name)
{
    errno = EDOM;
    roctxRangePush(name);
    roctxMark(name);
    roctxRangeStop(roctxRangeStart(name));
    roctxRangePop();
    if (errno != EDOM)
        abort();
}

static void reuse_one_buffer(long count)
{
    char name[32];
    for (long i = 0; i < count; i++) {
        snprintf(name, sizeof name, "step %ld", i);
        roctxRangePush(name);
        name[0] = '!';
        roctxRangePop();
    }
}

int main(int argc, char **argv)
{
    const char *scenario = argc > 1 ? argv[1] : "";
    if (strcmp(scenario, "nest") == 0) {
        nest();
    } else if (strcmp(scenario, "timed") == 0) {
        timed();
    } else if (strcmp(scenario, "named") == 0) {
        named(argv[2]); /* NULL if it is left out */
    } else if (strcmp(scenario, "reuse") == 0 && argc > 2) {
        reuse_one_buffer(strtol(argv[2], NULL, 10));
    } else {
        return 2;
    }
    return 0;
}
