#include "roctx_user.c" // NOLINT(bugprone-suspicious-include)
