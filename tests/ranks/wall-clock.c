/* Preloaded, it sets the wall clock ahead by $WALL_SKEW_NS, and has NTP estimate its error as
 * $NTP_ERROR_US, or as unknown. Namespaces cannot do that. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    const char *skew = clock_id == CLOCK_REALTIME ? getenv("WALL_SKEW_NS") : NULL;
    if (!result && skew) {
        long long ns = tp->tv_sec * 1000000000LL + tp->tv_nsec + strtoll(skew, NULL, 10);
        *tp = (struct timespec){ns / 1000000000, ns % 1000000000};
    }
    return result;
}

int adjtimex(struct timex *ntx)
{
    const char *error = getenv("NTP_ERROR_US");
    ntx->maxerror = error ? strtol(error, NULL, 10) : 16000000;
    return error ? TIME_OK : TIME_ERROR;
}
