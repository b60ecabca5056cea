/* A balanced tree, a hash table with chains, and a list: pointers and recursion. */
#include "../support.h"
typedef struct Node { struct Node *left, *right; uint32_t key; int height; } Node;
static Node pool[8000], *buckets[256];
static int used;

static Node *make(uint32_t key) { return pool[used] = (Node){0, 0, key, 1}, &pool[used++]; }
static int height(const Node *node) { return node ? node->height : 0; }

static Node *measured(Node *node) {
  int left = height(node->left), right = height(node->right);
  node->height = 1 + (left > right ? left : right);
  return node;
}

static Node *turn_right(Node *node) {
  Node *top = node->left;
  node->left = top->right;
  top->right = measured(node);
  return measured(top);
}

static Node *turn_left(Node *node) {
  Node *top = node->right;
  node->right = top->left;
  top->left = measured(node);
  return measured(top);
}

static Node *insert(Node *node, uint32_t key) {
  if (!node) return make(key);
  if (key < node->key) node->left = insert(node->left, key);
  else if (key > node->key) node->right = insert(node->right, key);
  int lean = height(node->left) - height(node->right);
  if (lean > 1) {
    if (key > node->left->key) node->left = turn_left(node->left);
    return turn_right(node);
  }
  if (lean < -1) {
    if (key < node->right->key) node->right = turn_right(node->right);
    return turn_left(node);
  }
  return measured(node);
}

static uint32_t total(const Node *node) {
  return node ? total(node->left) * 3 + node->key + total(node->right) : 0;
}

static Node *count(uint32_t key) {
  Node **link = &buckets[key * 2654435761u >> 24];
  while (*link && (*link)->key != key) link = &(*link)->left;
  if (*link) (*link)->height++;
  else *link = make(key);
  return *link;
}

static Node *reversed(Node *list) {
  Node *done = 0;
  for (Node *next; list; done = list, list = next) next = list->left, list->left = done;
  return done;
}

int main(void) {
  Node *root = 0;
  for (int i = 0; i < 2500; i++) root = insert(root, next_random() % 100000);
  uint32_t sum = total(root);
  for (int i = 0; i < 15000; i++) sum += count(next_random() % 2000)->height;
  for (int round = 0; round < 9; round++)
    for (int i = 0; i < 256; i++) buckets[i] = reversed(buckets[i]);
  printf("%u %u\n", (unsigned)sum, (unsigned)buckets[3]->key);
}
