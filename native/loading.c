/* Loads only what a command needs of the one shared library, and loads it directly.
 *
 * A short run of `opt` imports some 300 modules, and left to itself spends most of its time on that.
 * Three things help. A module's strings are made when it is first imported, not when the library is.
 * A compiled module is found by its name in the library, not by a search of the disk. And the names
 * that compiled code takes from a few slow modules of Python's come from quicker ones.
 */

#include <Python.h>
#include <CPy.h>

#define LIBRARY "imugi_native__mypyc"

/* mypyc numbers its literals: None, False and True, then strings, then bytes and numbers, then
 * tuples, then frozensets. We make those in the middle at once, as they are few. */
enum { FIRST_STRING = 3 };
static PyObject **literals;
static const void **recipes; /* Where each is described: a length, and then its parts. */
static size_t strings_end, first_frozenset;

static const char *read_length(const char *at, size_t *length) {
    for (*length = 0; *at & 0x80; at++) *length = *length << 7 | (*at & 0x7f);
    *length = *length << 7 | *at;
    return at + 1;
}

static size_t index_collections(size_t number, const int *at) {
    for (int count = *at++; count; count--, at += *at + 1) recipes[number++] = at;
    return number;
}

int index_literals(PyObject **statics, const char *const *strings, const char *const *bytes,
                   const char *const *integers, const double *floats, const double *complexes,
                   const int *tuples, const int *frozensets) {
    extern const size_t LITERAL_COUNT; /* From setup.py. */
    literals = statics;
    recipes = PyMem_RawMalloc(LITERAL_COUNT * sizeof *recipes);
    if (recipes == NULL) CPyError_OutOfMemory();
    size_t number = FIRST_STRING, count, length;
    for (; **strings; strings++)
        for (const char *at = read_length(*strings, &count); count; count--) {
            recipes[number++] = at;
            at = read_length(at, &length);
            at += length;
        }
    strings_end = number;
    PyObject **middle = statics + strings_end - FIRST_STRING;
    if (CPyStatics_Initialize(middle, NULL, bytes, integers, floats, complexes, NULL, NULL) < 0)
        return -1;
    for (int index = 0; index < FIRST_STRING; index++) {
        statics[index] = middle[index];
        middle[index] = NULL;
    }
    first_frozenset = index_collections(LITERAL_COUNT - *frozensets - *tuples, tuples);
    index_collections(first_frozenset, frozensets);
    return 0;
}

static PyObject *make_string(const char *at) {
    size_t length, plain = 0;
    at = read_length(at, &length);
    PyObject *made = PyUnicode_DecodeUTF8(at, length, "surrogatepass");
    while (plain < length && (Py_ISALNUM(at[plain]) || at[plain] == '_')) plain++;
    if (made != NULL && plain == length) PyUnicode_InternInPlace(&made); /* As Python does. */
    return made;
}

static PyObject *literal(size_t number) {
    if (literals[number] != NULL) return literals[number];
    if (number < strings_end) return literals[number] = make_string(recipes[number]);
    const int *parts = recipes[number];
    PyObject *made = PyTuple_New(parts[0]);
    for (int index = 0; made != NULL && index < parts[0]; index++) {
        PyObject *part = literal(parts[index + 1]);
        if (part == NULL) return NULL;
        PyTuple_SET_ITEM(made, index, Py_NewRef(part));
    }
    if (made != NULL && number >= first_frozenset) Py_SETREF(made, PyFrozenSet_New(made));
    return literals[number] = made;
}

/* Then no import needs a lock. */
static bool is_only_thread(void) {
    return PyThreadState_Next(PyInterpreterState_ThreadHead(PyInterpreterState_Get())) == NULL;
}

static PyObject *library;
static PyObject *load(PyObject *self, PyObject *name);

/* The package that holds the module, or None. */
static PyObject *load_parent(PyObject *name) {
    Py_ssize_t dot = PyUnicode_FindChar(name, '.', 0, PyUnicode_GET_LENGTH(name), -1);
    if (dot < 0) Py_RETURN_NONE;
    PyObject *parent = PyUnicode_Substring(name, 0, dot);
    if (parent != NULL) Py_SETREF(parent, load(NULL, parent));
    return parent;
}

/* The library has a capsule `init_a___b` for the module `a.b`. */
static PyObject *(*initialiser(const char *name))(void) {
    char key[512] = "init_", *end = key + strlen(key);
    if (strlen(name) > sizeof key / 4) return NULL;
    for (; *name; name++)
        if (*name == '.') end = stpcpy(end, "___");
        else *end++ = *name;
    PyObject *capsule = PyDict_GetItemString(PyModule_GetDict(library), key);
    return capsule == NULL ? NULL : PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
}

/* As `importlib.import_module`. */
static PyObject *load(PyObject *self, PyObject *name) {
    if (!is_only_thread()) return PyImport_Import(name);
    PyObject *module = PyDict_GetItem(PyImport_GetModuleDict(), name);
    if (module != NULL && module != Py_None) return Py_NewRef(module);
    const char *text = PyUnicode_AsUTF8(name);
    if (text == NULL) return NULL;
    PyObject *(*initialise)(void) = initialiser(text);
    if (initialise == NULL || module != NULL) return PyImport_Import(name);
    PyObject *parent = load_parent(name);
    if (parent == NULL) return NULL;
    module = initialise();
    if (module != NULL && PyObject_SetAttrString(parent, strrchr(text, '.') + 1, module) < 0)
        module = NULL;
    Py_DECREF(parent);
    return Py_XNewRef(module); /* The library keeps the reference that it made. */
}

/* What support/loading.py calls. */
PyObject *use_large_pages(PyObject *self, PyObject *nothing);
static PyMethodDef methods[] = {
    {"load", load, METH_O},
    {"use_large_pages", use_large_pages, METH_NOARGS},
    {NULL},
};

/* Runs before each module's body, with the numbers of its literals and then a zero. */
int prepare_module(const int *numbers) {
    if (library == NULL) {
        library = PyImport_ImportModule(LIBRARY);
        if (library == NULL || PyModule_AddFunctions(library, methods) < 0) return -1;
    }
    for (; *numbers; numbers++)
        if (literal(*numbers) == NULL) return -1;
    return 0;
}

PyObject *quick_import(PyObject *name, PyObject *(*create)(void), int (*run)(PyObject *),
                       CPyModule **module, CPyModuleCache *cache, CPyImportState *state,
                       CPyModuleLockAPI *locks, PyObject *file, PyObject *suffix,
                       Py_ssize_t is_package) {
    PyObject *parent = load_parent(name);
    if (parent == NULL) return NULL;
    Py_DECREF(parent);
    return CPyImport_ImportNative(name, create, run, module, cache, state,
                                  is_only_thread() ? NULL : locks, file, suffix, is_package);
}

static const char *const STAND_INS[][2] = {
    {"typing", "imugi.support.hints"},
    {"__future__", "imugi.support.hints"},
    {"mypy_extensions", "imugi.support.hints"},
    {"collections.abc", "imugi.support.hints"},
    {"contextvars", "_contextvars"},
    {"bisect", "_bisect"},
    {"heapq", "_heapq"},
    {"struct", "_struct"},
    {"pickle", "_pickle"},
};

PyObject *quick_import_from(PyObject *name, PyObject *names, PyObject *new_names, PyObject *globals) {
    for (size_t row = 0; row < sizeof STAND_INS / sizeof *STAND_INS; row++)
        if (PyUnicode_CompareWithASCIIString(name, STAND_INS[row][0]) == 0) {
            PyObject *module = PyUnicode_FromString(STAND_INS[row][1]);
            if (module != NULL) Py_SETREF(module, load(NULL, module));
            if (module != NULL)
                Py_SETREF(module, CPyImport_GetNativeAttrs(module, names, new_names, globals));
            if (module != NULL) {
                /* mypyc keeps our result for a later plain `import`, so it is the real one or None. */
                Py_DECREF(module);
                module = PyDict_GetItem(PyImport_GetModuleDict(), name);
                return Py_NewRef(module == NULL ? Py_None : module);
            }
            PyErr_Clear(); /* It lacks a name. */
        }
    return CPyImport_ImportFromMany(name, names, new_names, globals);
}
