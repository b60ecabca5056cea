/* Arithmetic on integers of up to 90 bits.
 *
 * mypyc keeps an integer of up to 63 bits in a machine word, and hands any other to Python. A
 * compiler is full of 64-bit masks and bounds, so we work those out in 128 bits instead.
 */

#include <Python.h>
#include <CPy.h>

typedef __int128 wide;

static inline __attribute__((always_inline)) bool widen(CPyTagged number, wide *value) {
    if (CPyTagged_CheckShort(number)) {
        *value = CPyTagged_ShortAsSsize_t(number);
        return true;
    }
    PyLongObject *object = (PyLongObject *)CPyTagged_LongAsObject(number);
    Py_ssize_t size = CPY_LONG_SIZE_SIGNED(object);
    if (PyLong_SHIFT != 30 || (size != 3 && size != -3) || !PyLong_CheckExact(object)) return false;
    uint64_t low = (uint64_t)CPY_LONG_DIGIT(object, 1) << 30 | CPY_LONG_DIGIT(object, 0);
    wide magnitude = (wide)CPY_LONG_DIGIT(object, 2) << 60 | low;
    *value = size < 0 ? -magnitude : magnitude;
    return true;
}

static CPyTagged narrow(wide value) {
    if (value >= CPY_TAGGED_MIN && value <= CPY_TAGGED_MAX) return (CPyTagged)value << 1;
    wide magnitude = value < 0 ? -value : value;
    Py_ssize_t count = 0;
    for (wide rest = magnitude; rest; rest >>= PyLong_SHIFT) count++;
    void *digits = NULL;
    PyLongWriter *writer = PyLongWriter_Create(value < 0, count, &digits);
    if (writer == NULL) CPyError_OutOfMemory();
    for (Py_ssize_t index = 0; index < count; index++, magnitude >>= PyLong_SHIFT)
        ((digit *)digits)[index] = magnitude & PyLong_MASK;
    return (CPyTagged)PyLongWriter_Finish(writer) | CPY_INT_TAG;
}

bool quick_is_less(CPyTagged left, CPyTagged right) {
    wide a, b;
    return widen(left, &a) && widen(right, &b) ? a < b : CPyTagged_IsLt_(left, right);
}

CPyTagged quick_negate(CPyTagged number) {
    wide a;
    return widen(number, &a) ? narrow(-a) : CPyTagged_Negate_(number);
}

CPyTagged quick_invert(CPyTagged number) {
    wide a;
    return widen(number, &a) ? narrow(~a) : CPyTagged_Invert_(number);
}

CPyTagged quick_add(CPyTagged left, CPyTagged right) {
    wide a, b;
    return widen(left, &a) && widen(right, &b) ? narrow(a + b) : CPyTagged_Add_(left, right);
}

CPyTagged quick_subtract(CPyTagged left, CPyTagged right) {
    wide a, b;
    return widen(left, &a) && widen(right, &b) ? narrow(a - b) : CPyTagged_Subtract_(left, right);
}

CPyTagged quick_multiply(CPyTagged left, CPyTagged right) {
    wide a, b;
    if (widen(left, &a) && widen(right, &b) && a == (int64_t)a && b == (int64_t)b)
        return narrow(a * b);
    return CPyTagged_Multiply_(left, right);
}

CPyTagged quick_bitwise(CPyTagged left, CPyTagged right, char operation) {
    wide a, b;
    if (!widen(left, &a) || !widen(right, &b))
        return CPyTagged_BitwiseLongOp_(left, right, operation);
    return narrow(operation == '&' ? a & b : operation == '|' ? a | b : a ^ b);
}

CPyTagged quick_shift_left(CPyTagged left, CPyTagged right) {
    wide a, count;
    if (widen(left, &a) && widen(right, &count) && count >= 0)
        if (count <= (CPyTagged_CheckShort(left) ? 64 : 36)) return narrow(a * ((wide)1 << count));
    return CPyTagged_Lshift_(left, right);
}

CPyTagged quick_shift_right(CPyTagged left, CPyTagged right) {
    wide a, count;
    if (widen(left, &a) && widen(right, &count) && count >= 0 && count < 128)
        return narrow(a >> count);
    return CPyTagged_Rshift_(left, right);
}

/* Python shares the objects of the numbers up to 256. Positions and ids go well beyond that. */
enum { SHARED_BELOW_ZERO = 2048, SHARED = 1 << 14 };
static PyObject *shared[SHARED];

PyObject *quick_box(CPyTagged number) {
    size_t slot = (size_t)CPyTagged_ShortAsSsize_t(number) + SHARED_BELOW_ZERO;
    if (slot >= SHARED || CPyTagged_CheckLong(number)) return CPyTagged_StealAsObject(number);
    if (unlikely(shared[slot] == NULL)) shared[slot] = CPyTagged_StealAsObject(number);
    return Py_NewRef(shared[slot]);
}
