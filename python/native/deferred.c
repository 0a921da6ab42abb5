// Tenon's release and log callbacks come on any thread, inside its calls, and while Python shuts
// down, where taking the GIL could deadlock or end the thread. So they only add to a list, which
// the module works off when it has the GIL anyway.
#include "native.h"

#include <stdatomic.h>

// An owner to drop, or else a message to log.
typedef struct chore {
  struct chore *next;
  PyObject *owner;
  tn_severity severity;
  char message[];
} chore;

// The newest first. Without a lock, so that it stays usable in a forked child.
static _Atomic(chore *) chores;

static void defer(chore *added) {
  added->next = atomic_load(&chores);
  while (!atomic_compare_exchange_weak(&chores, &added->next, added)) continue;
}

// Allocated now, since the callback cannot fail.
void *hold_owner(PyObject *owner) {
  chore *drop = malloc(sizeof *drop);
  if (!drop) {
    refuse(TN_OUT_OF_MEMORY, "out of memory");
    return NULL;
  }
  Py_INCREF(owner);
  drop->owner = owner;
  return drop;
}

PyObject *owner_of(const void *hold) { return ((const chore *)hold)->owner; }

void drop_later(void *hold) { defer(hold); }

static bool refuse_tensor(const char *role, const char *name, tn_status status) {
  PyObject *message = PyBytes_FromFormat("%s '%s': %s", role, name, tn_status_message(status));
  if (message) refuse(tn_status_code(status), PyBytes_AsString(message));
  Py_XDECREF(message);
  tn_status_destroy(status);
  return false;
}

bool wrap_owned(const char *role, const char *name, PyObject *owner, tn_device *device,
                tn_place place, void *data, size_t bytes, tn_buffer **out_buffer) {
  void *hold = hold_owner(owner);
  if (!hold) return false;
  tn_status status = tn_buffer_wrap(device, place, data, bytes, drop_later, hold, out_buffer);
  if (!status) return true;
  Py_DECREF(owner);
  free(hold);
  return refuse_tensor(role, name, status);
}

static void defer_message(void *user, tn_severity severity, const char *message) {
  (void)user;
  size_t size = strlen(message) + 1;
  chore *line = malloc(sizeof *line + size);
  if (!line) return;
  line->owner = NULL;
  line->severity = severity;
  memcpy(line->message, message, size);
  defer(line);
}

bool follow_log_level(void) {
  static tn_severity level;
  PyObject *is_verbose = PyObject_CallObject(imports.is_verbose, NULL);
  if (!is_verbose) return false;
  tn_severity wanted = is_verbose == Py_True ? TN_LOG_VERBOSE : TN_LOG_INFO;
  Py_DECREF(is_verbose);
  if (wanted != level) tn_log_set(defer_message, NULL, level = wanted);
  return true;
}

static chore *take_oldest_first(void) {
  chore *reversed = NULL;
  for (chore *item = atomic_exchange(&chores, NULL), *next; item; item = next) {
    next = item->next;
    item->next = reversed;
    reversed = item;
  }
  return reversed;
}

static void log_message(const chore *line) {
  PyObject *returned = PyObject_CallFunction(imports.log, "iy", (int)line->severity, line->message);
  if (!returned) PyErr_WriteUnraisable(imports.log);
  Py_XDECREF(returned);
}

void run_deferred(void) {
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  for (chore *item = take_oldest_first(), *next; item; item = next) {
    next = item->next;
    if (item->owner)
      Py_DECREF(item->owner);
    else
      log_message(item);
    free(item);
  }
  PyErr_Restore(type, value, traceback);
}
