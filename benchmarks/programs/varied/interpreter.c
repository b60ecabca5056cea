/* A stack machine that runs a program of its own, through a switch. */
#include "../support.h"
enum { PUSH, LOAD, STORE, ADD, SUBTRACT, MULTIPLY, REMAINDER, LESS, JUMP, UNLESS, COPY, HALT };
typedef struct { int32_t stack[32], variables[8]; int top; } Machine;

static void push(Machine *machine, int32_t value) { machine->stack[machine->top++] = value; }
static int32_t pop(Machine *machine) { return machine->stack[--machine->top]; }

__attribute__((noinline)) int32_t run(Machine *machine, const int16_t *code) {
  for (const int16_t *at = code;;) {
    int32_t right;
    switch (*at++) {
      case PUSH: push(machine, *at++); break;
      case LOAD: push(machine, machine->variables[*at++]); break;
      case STORE: machine->variables[*at++] = pop(machine); break;
      case ADD: right = pop(machine), push(machine, pop(machine) + right); break;
      case SUBTRACT: right = pop(machine), push(machine, pop(machine) - right); break;
      case MULTIPLY: right = pop(machine), push(machine, pop(machine) * right); break;
      case REMAINDER: right = pop(machine), push(machine, pop(machine) % right); break;
      case LESS: right = pop(machine), push(machine, pop(machine) < right); break;
      case JUMP: at = code + *at; break;
      case UNLESS: at = pop(machine) ? at + 1 : code + *at; break;
      case COPY: right = pop(machine), push(machine, right), push(machine, right); break;
      case HALT: return pop(machine);
      default: abort();
    }
  }
}

int main(void) {
  static const int16_t code[] = {
      LOAD, 0, PUSH, 5000, LESS, UNLESS, 29, LOAD, 1, LOAD, 0, COPY, MULTIPLY, ADD, PUSH, 9973,
      REMAINDER, STORE, 1, LOAD, 0, PUSH, -1, SUBTRACT, STORE, 0, JUMP, 0, HALT, LOAD, 1, HALT};
  static Machine machine;
  printf("%d\n", (int)run(&machine, code));
}
