// A large copy is whole and stays in bounds, wherever its two buffers lie in their pages.

#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "copies.h"

enum { kPage = 4096, kRoom = 100 * kPage };

int main(void) {
  static const size_t kSizes[] = {5001, 300007};
  unsigned char* memory = aligned_alloc(kPage, (size_t)4 * kRoom);
  xjitc_instance* instance = NULL;
  CHECK(memory && xjitc_create(&copies_program, NULL, &instance) == 0);
  for (size_t i = 0; i < (size_t)2 * kRoom; ++i) memory[i] = (unsigned char)(1 + i % 251);
  for (size_t offset = 0; offset <= 80; offset += 16) {
    unsigned char* room = memory + (size_t)2 * kRoom;
    memset(room, 0, (size_t)2 * kRoom);
    const void* arguments[] = {memory, memory + kRoom};
    void* results[] = {room + offset, room + kRoom + offset};
    CHECK(xjitc_run(instance, arguments, results) == 0);
    for (int i = 0; i < 2; ++i) {
      CHECK(memcmp(results[i], arguments[i], kSizes[i]) == 0);
      CHECK(((unsigned char*)results[i])[kSizes[i]] == 0);
    }
  }
  xjitc_destroy(instance);
  free(memory);
  return 0;
}
