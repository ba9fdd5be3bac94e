/* A symbol may refer to its own parts, so a few bytes more can double the name, or the time that
 * libiberty takes before it writes anything. It allocates only on the stack, so it can be left. */
#include "reader/demangle.h"

#include <demangle.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "format/clock.h"
#include "support/input_limits.h"
#include "support/memory.h"

#define OPTIONS (DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT) /* that limit is 1,024 bytes */
#define SCOPES_LIMIT 32768                                        /* of up to 64 bytes each */

struct demangling {
    char *next, *end;
    sigjmp_buf way_out;
};

/* It keeps a copy of every template for every reference to a template's parameter. */
static bool fits_the_stack(const char *symbol)
{
    size_t templates = 0, references = 0;
    for (const char *at = symbol; *at; at++) {
        templates += *at == 'I';
        references += (*at == 'R' || *at == 'O') && (at[1] == 'T' || at[1] == 'S');
    }
    return templates * references <= SCOPES_LIMIT;
}

static void add_piece(const char *piece, size_t size, void *context)
{
    struct demangling *demangling = context;
    if (size > (size_t)(demangling->end - demangling->next))
        siglongjmp(demangling->way_out, 1);
    demangling->next = mempcpy(demangling->next, piece, size);
}

static void give_up(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    if (info->si_code == SI_TIMER)
        siglongjmp(((struct demangling *)info->si_value.sival_ptr)->way_out, 1);
}

/* For good, since two readers may demangle at once. */
static void set_handler(void)
{
    struct sigaction action = {.sa_sigaction = give_up, .sa_flags = SA_SIGINFO | SA_NODEFER};
    sigaction(SIGVTALRM, &action, NULL);
}

static bool try_in_time(struct demangling *demangling, const char *symbol)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_handler);
    sigset_t expiry;
    sigemptyset(&expiry);
    sigaddset(&expiry, SIGVTALRM);
    pthread_sigmask(SIG_UNBLOCK, &expiry, NULL); /* a spare thread begins with all blocked */
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = SIGVTALRM,
                             .sigev_value.sival_ptr = demangling,
                             ._sigev_un._tid = (pid_t)syscall(SYS_gettid)};
    timer_t timer;
    bool has_timer = !timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer);
    volatile bool is_done = false;
    if (!sigsetjmp(demangling->way_out, false)) {
        struct itimerspec limit = {.it_value.tv_nsec = GP_DEMANGLING_LIMIT_MS * GP_NS_PER_MS};
        if (has_timer)
            timer_settime(timer, 0, &limit, NULL);
        is_done = cplus_demangle_v3_callback(symbol, OPTIONS, add_piece, demangling);
    }
    if (has_timer) {
        timer_settime(timer, 0, &(struct itimerspec){0}, NULL); /* it may fire until here */
        timer_delete(timer);
    }
    return is_done;
}

char *gp_demangle(const char *symbol)
{
    size_t size = strlen(symbol);
    if (*symbol != '_' || size > GP_SYMBOL_LIMIT || !fits_the_stack(symbol))
        return NULL;
    char *room = gp_allocate(size * GP_DEMANGLED_LIMIT);
    struct demangling demangling = {.next = room, .end = room + size * GP_DEMANGLED_LIMIT};
    bool is_done = try_in_time(&demangling, symbol) && demangling.next > room;
    char *name = is_done ? gp_copy_text(room, (size_t)(demangling.next - room)) : NULL;
    free(room);
    return name;
}
