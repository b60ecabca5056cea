/* Asks Linux for large pages to hold Python's objects. A command fills megabytes at once, and a
 * fault for every 4 kB of them is a twentieth of its time. */

#include <Python.h>
#include <sys/mman.h>

#ifdef MADV_HUGEPAGE
#define LARGE_PAGE ((size_t)2 << 20)
static PyObjectArenaAllocator usual;
static char *next, *end;

/* Python frees an arena with `munmap`, which takes a part of a mapping as well as a whole one. */
static void *new_arena(void *context, size_t size) {
    if (size != LARGE_PAGE / 2) return usual.alloc(context, size);
    if (next == end) {
        char *room = usual.alloc(context, 2 * LARGE_PAGE);
        if (room == NULL) return NULL;
        next = room + (-(uintptr_t)room & (LARGE_PAGE - 1));
        end = next + LARGE_PAGE;
        if (next > room) munmap(room, next - room);
        munmap(end, room + 2 * LARGE_PAGE - end);
        madvise(next, LARGE_PAGE, MADV_HUGEPAGE);
    }
    next += size;
    return next - size;
}
#endif

PyObject *use_large_pages(PyObject *self, PyObject *nothing) {
#ifdef MADV_HUGEPAGE
    if (usual.alloc == NULL) {
        PyObject_GetArenaAllocator(&usual);
        PyObject_SetArenaAllocator(&(PyObjectArenaAllocator){usual.ctx, new_arena, usual.free});
    }
#endif
    Py_RETURN_NONE;
}
