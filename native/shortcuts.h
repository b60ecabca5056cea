/* Quicker ways through mypyc's run time, for the compiled install.
 *
 * setup.py puts this header before the C that mypyc generates. Each name below then leads to a
 * function of ours, which handles the common case and leaves the rest to the original. Nothing here
 * knows about compilers, and Imugi gives the same results without it.
 */

#include <Python.h>

/* integers.c. These come first, since mypyc's own header calls them. */
#define CPyTagged_IsLt_ quick_is_less
#define CPyTagged_Negate_ quick_negate
#define CPyTagged_Invert_ quick_invert
#define CPyTagged_Add_ quick_add
#define CPyTagged_Subtract_ quick_subtract
#define CPyTagged_Multiply_ quick_multiply
#define CPyTagged_BitwiseLongOp_ quick_bitwise
#define CPyTagged_Lshift_ quick_shift_left
#define CPyTagged_Rshift_ quick_shift_right
#define CPyTagged_StealAsObject quick_box

/* lists.c */
#define CPyList_Index quick_index
#define CPyList_PopLast quick_pop

/* loading.c */
#define CPyStatics_Initialize index_literals
#define CPyImport_ImportNative quick_import
#define CPyImport_ImportFromMany quick_import_from

#include <CPy.h>

int quick_contains(PyObject *sequence, PyObject *item);
#define PySequence_Contains quick_contains

/* setup.py defines MODULE_LITERALS anew for each module. */
int prepare_module(const int *literals);
#define CPyImport_Exec(...) (prepare_module(MODULE_LITERALS) < 0 ? -1 : CPyImport_Exec(__VA_ARGS__))

/* Most of the generated code handles errors. This moves it off the pages that run. */
__attribute__((cold)) __typeof__(CPy_AddTraceback) CPy_AddTraceback;
__attribute__((cold)) __typeof__(CPy_TypeError) CPy_TypeError;
__attribute__((cold)) __typeof__(CPy_TypeErrorTraceback) CPy_TypeErrorTraceback;
__attribute__((cold)) __typeof__(CPy_AttributeError) CPy_AttributeError;

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* A rotation takes the tag to the top, so one test refuses long and negative indices too. */
ALWAYS_INLINE size_t position_of(CPyTagged index) {
    return index >> 1 | index << (CPY_INT_BITS - 1);
}

ALWAYS_INLINE bool has_index(PyObject *list, CPyTagged index) {
    return position_of(index) < (size_t)PyList_GET_SIZE(list);
}

ALWAYS_INLINE PyObject *quick_borrow(PyObject *list, CPyTagged index) {
    if (unlikely(!has_index(list, index))) return CPyList_GetItemBorrow(list, index);
    return PyList_GET_ITEM(list, position_of(index));
}

ALWAYS_INLINE PyObject *quick_get(PyObject *list, CPyTagged index) {
    if (unlikely(!has_index(list, index))) return CPyList_GetItem(list, index);
    PyObject *item = PyList_GET_ITEM(list, position_of(index));
    Py_INCREF(item);
    return item;
}

#define CPyList_GetItem quick_get
#define CPyList_GetItemShort quick_get
#define CPyList_GetItemShortBorrow quick_borrow
#define CPyList_GetItemBorrow quick_borrow
#define CPyList_SetItemUnsafe PyList_SET_ITEM

int quick_append(PyObject *list, PyObject *item);
#define PyList_Append quick_append
