/* Programs include rocTX by either name. */
#include "roctracer/roctx.h"
