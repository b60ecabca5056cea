/* Searching, growing and shrinking lists, without Python's general machinery. */

#include <Python.h>
#include <CPy.h>

/* Can we tell at a glance that two objects, which are not one, are not equal either? */
static inline bool plainly_differ(PyObject *one, PyObject *other) {
    PyTypeObject *type = Py_TYPE(one);
    if (type->tp_richcompare == PyBaseObject_Type.tp_richcompare)
        return Py_TYPE(other)->tp_richcompare == type->tp_richcompare;
    if (type != Py_TYPE(other)) return false;
    if (type == &PyUnicode_Type) return !CPyStr_Equal(one, other);
    if (type != &PyLong_Type) return false;
    PyLongObject *a = (PyLongObject *)one, *b = (PyLongObject *)other;
    Py_ssize_t size = CPY_LONG_SIZE_SIGNED(a), other_size = CPY_LONG_SIZE_SIGNED(b);
    return size != other_size || (size && CPY_LONG_DIGIT(a, 0) != CPY_LONG_DIGIT(b, 0));
}

enum { ABSENT = -1, UNSURE = -2 };

/* The first position of `item` in a list or a tuple. This calls no `__eq__`. */
static Py_ssize_t find(PyObject *sequence, PyObject *item) {
    if (!PyList_CheckExact(sequence) && !PyTuple_CheckExact(sequence)) return UNSURE;
    PyObject **items = PySequence_Fast_ITEMS(sequence);
    for (Py_ssize_t index = 0; index < Py_SIZE(sequence); index++) {
        PyObject *each = items[index];
        if (each == item) return index;
        if (!plainly_differ(item, each))
            return PyUnicode_CheckExact(item) && PyUnicode_CheckExact(each) ? index : UNSURE;
    }
    return ABSENT;
}

int quick_contains(PyObject *sequence, PyObject *item) {
    Py_ssize_t index = find(sequence, item);
    return index == UNSURE ? PySequence_Contains(sequence, item) : index != ABSENT;
}

CPyTagged quick_index(PyObject *list, PyObject *item) {
    Py_ssize_t index = find(list, item);
    return index < 0 ? CPyList_Index(list, item) : CPyTagged_ShortFromSsize_t(index);
}

int quick_append(PyObject *list, PyObject *item) {
    Py_ssize_t size = PyList_GET_SIZE(list);
    if (size >= ((PyListObject *)list)->allocated) return PyList_Append(list, item);
    PyList_SET_ITEM(list, size, Py_NewRef(item));
    Py_SET_SIZE(list, size + 1);
    return 0;
}

/* It keeps the room, which a stack soon needs again. */
PyObject *quick_pop(PyObject *list) {
    Py_ssize_t size = PyList_GET_SIZE(list);
    if (size == 0) return CPyList_PopLast(list);
    Py_SET_SIZE(list, size - 1);
    return ((PyListObject *)list)->ob_item[size - 1];
}
